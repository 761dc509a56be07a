// A layer of a network in plain array code, and the plan that Weft makes of it.

#include <weft/weft.h>

#include <iostream>

int main() {
  const weft::Device device = weft::Device::best();
  const weft::Array x = weft::random::normal({64, 256}, weft::f32, device);
  const weft::Array weight = weft::random::normal({256, 256}, weft::f32, device) / 16;
  const weft::Array bias = weft::random::normal({256}, weft::f32, device);
  weft::eval({x, weight, bias});

  const weft::Array y = weft::nn::gelu(weft::matmul(x, weight) + bias) + x;  // nothing runs yet
  std::cout << weft::explain(y).text << '\n';
  std::cout << "mean on " << device.info().name << ": " << weft::mean(y).item<float>() << '\n';
}
