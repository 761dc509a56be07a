// Most inputs are text, in which changing bytes seldom turns one valid number into another.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

/// One time in three, it gives some number a value at an edge.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  constexpr std::array edges = {"0",
                                "1",
                                "2",
                                "3",
                                "-1",
                                "1e308",
                                "1e-320",
                                "NaN",
                                "65536",
                                "2147483647",
                                "2147483648",
                                "4294967296",
                                "4611686018427387904",
                                "9223372036854775807",
                                "-9223372036854775808"};
  constexpr const char* digits = "0123456789";
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const size_t start = text.find_first_of(digits, random() % (size + 1));
  if (random() % 3 != 0 || start == std::string::npos)
    return LLVMFuzzerMutate(data, size, max_size);
  text.replace(start, text.find_first_not_of(digits, start) - start,
               edges[random() % edges.size()]);
  text.resize(std::min(text.size(), max_size));
  std::ranges::copy(text, data);
  return text.size();
}
