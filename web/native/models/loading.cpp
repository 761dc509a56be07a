#include "native/models/loading.h"

#include "native/models/host.h"

namespace weft::web {
namespace {

Transfer open_transfer(io::ModelFiles& files, const models::WeightSet& set,
                       const LoadOptions& options) {
  io::Checkpoint checkpoint = set.open(files);
  models::WeightSurvey survey = models::survey_weights(checkpoint, set, set.adjust(options));
  return {std::move(checkpoint),
          {std::move(survey.tensors), survey.weights.dtype, options.device},
          [set, weights = survey.weights](const io::Checkpoint& read, std::vector<Array> arrays) {
            models::load_streamed(read, set, weights, std::move(arrays));
          }};
}

Value start_loading(Values& a) {
  const LoadOptions options{.dtype = a[1].as<std::optional<DType>>(),
                            .load_tokenizer = a[2].as<bool>()};
  if (options.dtype) models::check_dtype(*options.dtype, options.device);
  return handle(std::make_shared<Loading>(a[0], options));
}

const Natives loading_natives{
    {"loading.start", start_loading},
    {"loading.next", [](Values& a) { return unwrap<Loading>(a[0]).next_piece(); }},
    {"loading.write",
     [](Values& a) {
       unwrap<Loading>(a[0]).write(bytes_of(a[1]));
       return Value();
     }},
};

}  // namespace

Loading::Loading(Value files, LoadOptions options)
    : files_(std::move(files)), options_(std::move(options)) {}

void Loading::add_weight_sets(const std::vector<models::WeightSet>& sets,
                              std::shared_ptr<void> owner) {
  model_ = std::move(owner);
  for (const models::WeightSet& set : sets) {
    add_transfer([this, set] { return open_transfer(files_, set, options_); });
  }
}

Value Loading::next_piece() {
  for (; finished_ < waiting_.size(); ++finished_) {
    if (!current_) current_.emplace(waiting_[finished_]());
    if (const auto piece = current_->stream.next()) {
      return record({{"file", HostFiles::name_of(*piece->file)},
                     {"offset", piece->offset},
                     {"size", piece->size},
                     {"done", current_->stream.written_bytes()},
                     {"total", current_->stream.total_bytes()}});
    }
    current_->finish(current_->checkpoint, current_->stream.finish());
    current_.reset();
  }
  return {};
}

void Loading::write(std::span<const std::byte> bytes) {
  Transfer& transfer = current_.value();
  if (transfer.inspect) transfer.inspect(transfer.stream.next().value().tensor, bytes);
  transfer.stream.write(bytes);
}

}  // namespace weft::web
