#include "io/file_checksum.h"

#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>
#include <span>
#include <vector>

#include "core/format.h"
#include "core/interrupt.h"

namespace weft::io {
namespace {

constexpr size_t sha1_digits = 40;
constexpr size_t sha256_digits = 64;

class Digest {
 public:
  explicit Digest(const EVP_MD* kind) {
    check(context_ != nullptr && EVP_DigestInit_ex(context_.get(), kind, nullptr) == 1);
  }

  void add(std::string_view bytes) {
    check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  }

  std::string finish() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    check(EVP_DigestFinal_ex(context_.get(), bytes.data(), &size) == 1);
    std::string digits;
    for (const unsigned byte : std::span(bytes).first(size)) digits += weft::format("{:02x}", byte);
    return digits;
  }

 private:
  static void check(bool succeeded) {
    if (!succeeded) fail<IoError>("OpenSSL could not compute a checksum. Check OPENSSL_CONF.");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::optional<FileChecksum> FileChecksum::from_etag(std::string_view etag) {
  if ((etag.size() != sha1_digits && etag.size() != sha256_digits) ||
      etag.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  return FileChecksum{.expected = std::string(etag), .is_certain = etag.size() == sha256_digits};
}

std::string FileChecksum::measure(const std::filesystem::path& path) const {
  const bool is_gits = expected.size() == sha1_digits;
  Digest digest(is_gits ? EVP_sha1() : EVP_sha256());
  if (is_gits) digest.add(weft::format("blob {}{}", std::filesystem::file_size(path), '\0'));

  std::ifstream file(path, std::ios::binary);
  std::vector<char> chunk(size_t{256} << 10);
  while (file) {
    check_interrupt();
    file.read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    digest.add({chunk.data(), static_cast<size_t>(file.gcount())});
  }
  if (!file.eof()) fail<IoError>("cannot read {}. Check its permissions.", path.string());
  return digest.finish();
}

}  // namespace weft::io
