#include <weft/ops.h>

#include <cstdio>
#include <vector>

int main() {
  const weft::Array x = weft::asarray(std::vector<float>{1, 2, 3, 4}, {2, 2});
  for (const float value : weft::matmul(x, x).to_vector<float>()) std::printf("%g\n", value);
}
