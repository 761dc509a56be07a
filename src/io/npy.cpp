#include "io/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>

#include "core/atomic_file.h"
#include "core/convert.h"
#include "core/format.h"
#include "io/files.h"

namespace weft::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

using NpyType = std::pair<std::string_view, DType>;
constexpr auto npy_types = std::to_array<NpyType>({
    {"b1", boolean},
    {"u1", u8},
    {"i1", i8},
    {"u4", u32},
    {"i4", i32},
    {"i8", i64},
    {"f2", f16},
    {"f4", f32},
    {"f8", f64},
});

struct NpyHeader {
  std::optional<std::string_view> type;  ///< Such as "<f4".
  std::optional<bool> is_fortran;
  std::optional<Shape> shape;
};

/// Reads the header, which is a dict as Python prints it.
class NpyHeaderParser {
 public:
  NpyHeaderParser(std::string_view text, std::string_view file) : text_(text), file_(file) {}

  NpyHeader parse() {
    NpyHeader header;
    require(take("{"));
    each_until("}", [&] { read_entry(header); });
    require(header.type && header.is_fortran && header.shape);
    return header;
  }

 private:
  void require(bool holds) const {
    if (!holds) fail<IoError>("{} has a damaged header. Write it again with numpy.save.", file_);
  }

  void skip_blanks() {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \n"), text_.size()));
  }

  bool take(std::string_view word) {
    skip_blanks();
    if (!text_.starts_with(word)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  template <class Read>
  void each_until(std::string_view end, const Read& read) {
    while (!take(end)) {
      read();
      if (!take(",")) return require(take(end));
    }
  }

  std::string_view read_string() {
    const char quote = take("'") ? '\'' : '"';
    require(quote == '\'' || take("\""));
    const std::string_view string = text_.substr(0, text_.find(quote));
    require(string.size() < text_.size());
    text_.remove_prefix(string.size() + 1);
    return string;
  }

  Shape read_shape() {
    Shape shape;
    require(take("("));
    each_until(")", [&] {
      skip_blanks();
      int64_t size = -1;
      const char* end = std::from_chars(text_.data(), text_.data() + text_.size(), size).ptr;
      require(size >= 0);
      text_.remove_prefix(static_cast<size_t>(end - text_.data()));
      take("L");  // Python 2's
      if (shape.size() == Shape::capacity) {
        fail<IoError>("{} has more than {} axes. Reshape it.", file_, Shape::capacity);
      }
      shape.push_back(size);
    });
    return shape;
  }

  void read_entry(NpyHeader& header) {
    const std::string_view key = read_string();
    require(take(":"));
    if (key == "descr") {
      if (take("[")) fail<TypeError>("{} holds records, not numbers.", file_);
      header.type = read_string();
    } else if (key == "fortran_order") {
      header.is_fortran = take("True");
      require(*header.is_fortran || take("False"));
    } else {
      require(key == "shape");
      header.shape = read_shape();
    }
  }

  std::string_view text_;
  std::string_view file_;
};

/// Takes the header off the front of `file`.
std::string_view take_npy_header(std::string_view& file, const std::string& name) {
  if (!file.starts_with(npy_magic)) {
    fail<IoError>("{} is not a .npy file. Write one array with numpy.save{}.", name,
                  file.starts_with("PK") ? ", not savez" : "");
  }
  const auto take = [&](size_t count) {
    if (count > file.size()) fail<IoError>("{} is truncated: it ends inside its header.", name);
    const std::string_view part = file.substr(0, count);
    file.remove_prefix(count);
    return part;
  };
  const int version = static_cast<unsigned char>(take(npy_magic.size() + 2)[npy_magic.size()]);
  if (version < 1 || version > 3) {
    fail<IoError>("{} is of version {} of the .npy format, and Weft reads 1 to 3.", name, version);
  }
  const std::string_view digits = take(version == 1 ? 2 : 4);
  size_t length = 0;
  for (size_t i = digits.size(); i-- > 0;) length = length << 8 | static_cast<uint8_t>(digits[i]);
  return take(length);
}

DType npy_dtype(std::string_view type, const std::string& name) {
  const std::string_view code = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto found = std::ranges::find(npy_types, code, &NpyType::first);
  if (found != npy_types.end()) return found->second;
  if (code.starts_with('O')) fail<TypeError>("{} holds Python objects, not numbers.", name);
  fail<TypeError>("{} has NumPy's type {:?}, which Weft lacks.", name, code);
}

/// What `shape` takes, or more than `most` if it takes more.
uint64_t capped_bytes(const Shape& shape, DType dtype, uint64_t most) {
  uint64_t bytes = itemsize(dtype);
  for (const uint64_t size : shape)
    bytes = size != 0 && bytes > most / size ? most + 1 : bytes * size;
  return bytes;
}

std::vector<std::byte> from_column_major(std::span<const std::byte> columns, const Shape& shape,
                                         size_t width) {
  std::vector<std::byte> rows(columns.size());
  for (size_t place = 0; place < rows.size() / width; ++place) {
    size_t source = 0;
    size_t rest = place;
    for (size_t axis = shape.size(); axis-- > 0;) {
      const auto size = static_cast<size_t>(shape[axis]);
      source = source * size + rest % size;
      rest /= size;
    }
    std::ranges::copy(columns.subspan(source * width, width), &rows[place * width]);
  }
  return rows;
}

}  // namespace

HostArray read_npy(const std::filesystem::path& path) {
  const std::string name = path.string();
  const os::MappedFile file = map_contents(path);
  std::string_view rest = as_text(file.bytes());
  const auto [type, is_fortran, shape] = NpyHeaderParser(take_npy_header(rest, name), name).parse();
  HostArray array{npy_dtype(type.value(), name), shape.value()};
  if (capped_bytes(array.shape, array.dtype, rest.size()) != rest.size()) {
    fail<IoError>("{} is truncated or damaged: its {} bytes of data are not {} {}.", name,
                  rest.size(), array.dtype, array.shape);
  }

  const auto data = file.bytes().last(rest.size());
  const auto width = static_cast<size_t>(itemsize(array.dtype));
  array.bytes = is_fortran.value() ? from_column_major(data, array.shape, width)
                                   : std::vector(data.begin(), data.end());
  for (size_t at = 0; type.value().starts_with('>') && at < data.size(); at += width) {
    std::ranges::reverse(std::span(array.bytes).subspan(at, width));
  }
  if (array.dtype == boolean) {
    for (std::byte& truth : array.bytes) truth = std::min(truth, std::byte{1});
  }
  return array;
}

void write_npy(const std::filesystem::path& path, std::span<const std::byte> bytes, DType dtype,
               const Shape& shape) {
  std::vector<std::byte> widened;
  if (dtype == bf16) {
    widened.resize(2 * bytes.size());
    convert_elements(bytes, bf16, widened.data(), f32);
    bytes = widened;
    dtype = f32;
  }
  using namespace std::string_literals;
  constexpr size_t alignment = 64;
  std::string start = std::string(npy_magic) + "\x01\x00"s;
  std::string header = weft::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': {}}}", itemsize(dtype) == 1 ? '|' : '<',
      std::ranges::find(npy_types, dtype, &NpyType::second)->first, shape);
  const size_t unpadded = start.size() + sizeof(uint16_t) + header.size() + 1;
  header += std::string(alignment - unpadded % alignment, ' ') + '\n';
  start += static_cast<char>(header.size() & 0xff);
  start += static_cast<char>(header.size() >> 8);
  start += header;

  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(start)));
  file.write(bytes);
  file.commit();
}

}  // namespace weft::io
