// Tokenizers from a disk or the hub.

#include "io/repository_files.h"
#include "text/access.h"

namespace weft {

Tokenizer Tokenizer::from_pretrained(std::string_view model, hub::Options options) {
  hub::Repository repository(model, std::move(options));
  return from_pretrained(repository);
}

Tokenizer Tokenizer::from_pretrained(hub::Repository& repository) {
  io::RepositoryFiles files(repository);
  return text::read_tokenizer(files);
}

Tokenizer Tokenizer::from_file(const std::filesystem::path& path) {
  return text::Access::tokenizer(text::Description::from_json(io::Json::from_file(path)));
}

}  // namespace weft
