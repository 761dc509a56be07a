// A residual block written as a module, inside a network from the builder.

#include <weft/weft.h>

#include <iostream>

namespace nn = weft::nn;

class Residual : public nn::Module {
 public:
  explicit Residual(int64_t channels)
      : Module("Residual"),
        conv_(register_module("conv", nn::Conv2d(channels, channels, 3, {.padding = "same"}))),
        norm_(register_module("norm", nn::BatchNorm2d(channels))) {}

  weft::Array forward(const weft::Array& x) const override {
    return nn::relu(x + norm_->forward(conv_->forward(x)));
  }

 private:
  nn::ModulePtr conv_;
  nn::ModulePtr norm_;
};

int main() {
  nn::ModelBuilder builder({1, 3, 32, 32});
  builder.conv2d(16, 3).relu().max_pool(2).add(Residual(16)).global_avg_pool().linear(10);
  std::cout << builder.summary() << '\n';

  nn::Sequential model = builder.build();
  model.eval();
  const weft::Array scores = model(weft::random::normal({4, 3, 32, 32}));
  std::cout << "classes: " << weft::argmax(scores, 1) << '\n';
}
