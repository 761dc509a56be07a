// SGD and AdamW: PyTorch's formulas, as kernels that work in place.

#include <algorithm>
#include <cmath>

#include "nn/optim/checks.h"
#include "nn/optim/update_rule.h"
#include "weft/kernel.h"
#include "weft/optim.h"

namespace weft::optim {
namespace {

using kernel::Buffer;
using kernel::Expr;
using Exprs = std::vector<Expr>;

struct ElementUpdate {
  Exprs state;  ///< The parameter, and then its moments.
  Expr gradient;
  Exprs coefficients;
  Exprs options;
};

/// Gives an element's new state.
using ElementRule = Exprs (*)(const ElementUpdate&);

constexpr int coefficient_count = 3;

/// Updates `count` neighbours, from `first` on.
using RunUpdate = std::function<void(const Expr& first, int count)>;

constexpr int gpu_width = 4;
constexpr int host_rounds = 16;

/// A thread moves one vector, and the first few take the elements that are left over.
void share_out_on_gpu(const Buffer& gradient, const RunUpdate& update) {
  const Expr thread = kernel::global_id().x;
  const Expr vectors = gradient.size() / gpu_width;
  kernel::when(thread < vectors, [&] { update(thread * gpu_width, gpu_width); });
  kernel::when(thread < gradient.size() % gpu_width,
               [&] { update(vectors * gpu_width + thread, 1); });
}

/// The CPU runs a group's threads as one vector, so each takes single elements, and many in turn.
void share_out_on_host(const Buffer& gradient, const std::vector<Buffer>& state,
                       const RunUpdate& update) {
  kernel::loop(0, host_rounds, [&](const Expr& round) {
    const Expr strip = kernel::group_id().x * host_rounds + round;
    // The bound at 0 and a guard on each of the equal sizes prove the accesses, and save checks.
    const Expr i = kernel::maximum(strip * kernel::group_size().x + kernel::local_index(), 0);
    Expr fits = i < gradient.size();
    for (const Buffer& buffer : state) fits = fits & (i < buffer.size());
    kernel::when(fits, [&] { update(i, 1); });
  });
}

/// One thread's work on `width` neighbours.
void update_run(ElementRule rule, const std::vector<Buffer>& state, const Buffer& gradient,
                const Exprs& coefficients, const Exprs& options, const Expr& first, int width) {
  const auto load = [&](const Buffer& buffer) {
    return width == 1 ? Exprs{buffer.load({first})} : buffer.load_vector({first}, width);
  };
  const Exprs gradients = load(gradient);
  std::vector<Exprs> before;
  before.reserve(state.size());
  for (const Buffer& buffer : state) before.push_back(load(buffer));

  std::vector<Exprs> after(state.size());
  for (int lane = 0; lane < width; ++lane) {
    Exprs element;
    for (const Exprs& run : before) element.push_back(run[lane]);
    const Exprs updated = rule({element, gradients[lane], coefficients, options});
    for (size_t i = 0; i < state.size(); ++i) after[i].push_back(updated[i]);
  }
  for (size_t i = 0; i < state.size(); ++i) {
    width == 1 ? state[i].store({first}, after[i][0]) : state[i].store_vector({first}, after[i]);
  }
}

/// It takes whether it runs on the CPU, the table, its row, the gradient, the state and the
/// options.
Kernel update_kernel(std::string name, ElementRule rule, size_t moments, size_t option_count) {
  using kernel::Role;
  std::vector<kernel::Parameter> parameters{{"on_host", Role::constant, boolean},
                                            {"table", Role::in},
                                            {"row", Role::value, i32},
                                            {"gradient", Role::in}};
  const size_t first_state = parameters.size();
  parameters.resize(first_state + 1 + moments, {"state", Role::in_out});
  parameters.resize(parameters.size() + option_count, {"option", Role::value});

  const auto body = [=](const std::vector<kernel::Traced>& given) {
    const bool on_host = kernel::detail::Typed<bool>::from(given[0]);
    const auto& table = std::get<Buffer>(given[1]);
    const auto& row = std::get<Expr>(given[2]);
    const auto& gradient = std::get<Buffer>(given[3]);
    std::vector<Buffer> state;
    Exprs options;
    for (const kernel::Traced& each : std::span(given).subspan(first_state)) {
      if (const auto* buffer = std::get_if<Buffer>(&each)) state.push_back(*buffer);
      if (const auto* option = std::get_if<Expr>(&each)) options.push_back(*option);
    }
    Exprs coefficients;
    for (int i = 1; i <= coefficient_count; ++i) coefficients.push_back(table.load({row, i}));

    const RunUpdate update = [&](const Expr& first, int count) {
      update_run(rule, state, gradient, coefficients, options, first, count);
    };
    kernel::when(table.load({row, 0}) != 0, [&] {
      on_host ? share_out_on_host(gradient, state, update) : share_out_on_gpu(gradient, update);
    });
  };
  return {std::move(name), std::move(parameters), body};
}

auto applying(const Kernel& update, std::vector<double> options) {
  return [update, options = std::move(options)](
             const std::vector<Array>& state, const Array& gradient, const Array& table, int row) {
    const bool on_host = gradient.device().info().kind == DeviceKind::cpu;
    kernel::Arguments arguments{on_host, table, row, gradient};
    arguments.insert(arguments.end(), state.begin(), state.end());
    arguments.insert(arguments.end(), options.begin(), options.end());
    const int64_t share = on_host ? host_rounds : gpu_width;
    return update.with({.grid = {(gradient.size() + share - 1) / share}}).call(arguments);
  };
}

Expr decayed_gradient(const ElementUpdate& x) {
  return x.gradient + x.coefficients[1] * x.state[0];
}

Exprs plain_sgd(const ElementUpdate& x) {
  return {x.state[0] - x.coefficients[0] * decayed_gradient(x)};
}

Exprs sgd_with_momentum(const ElementUpdate& x) {
  const Expr &lr = x.coefficients[0], &updates = x.coefficients[2];
  const Expr &momentum = x.options[0], &undamped = x.options[1], &nesterov = x.options[2];
  const Expr gradient = decayed_gradient(x);
  const Expr velocity =
      kernel::where(updates == 1, gradient, momentum * x.state[1] + undamped * gradient);
  const Expr direction = kernel::where(nesterov != 0, gradient + momentum * velocity, velocity);
  return {x.state[0] - lr * direction, velocity};
}

Exprs adamw(const ElementUpdate& x) {
  const Expr &kept = x.coefficients[0], &step_size = x.coefficients[1];
  const Expr& unbias = x.coefficients[2];
  const Expr &mean_share = x.options[0], &square_share = x.options[1], &eps = x.options[2];
  const Expr mean = x.state[1] + mean_share * (x.gradient - x.state[1]);
  const Expr square = x.state[2] * x.options[3] + square_share * x.gradient * x.gradient;
  const Expr direction = mean / (kernel::sqrt(square) * unbias + eps);
  return {x.state[0] * kept - step_size * direction, mean, square};
}

UpdateRule sgd_rule(const SgdOptions& options) {
  require_not_negative("SGD", "momentum", options.momentum);
  require_not_negative("SGD", "dampening", options.dampening);
  if (options.nesterov && (options.momentum == 0 || options.dampening != 0)) {
    fail<ValueError>("SGD: nesterov needs a momentum above 0, and no dampening.");
  }
  static const Kernel plain = update_kernel("sgd", plain_sgd, 0, 0);
  static const Kernel with_momentum = update_kernel("sgd", sgd_with_momentum, 1, 3);
  const auto coefficients = [](const UpdateRule::Progress& now) {
    return std::vector{now.lr, now.weight_decay, now.updates};
  };
  if (options.momentum == 0) return {"SGD", {}, coefficients, applying(plain, {})};
  return {"SGD",
          {"momentum_buffer"},
          coefficients,
          applying(with_momentum,
                   {options.momentum, 1 - options.dampening, options.nesterov ? 1.0 : 0.0})};
}

/// `1 - beta ** updates`, without the cancellation that f32 would suffer.
Array bias_correction(double beta, const Array& updates) {
  constexpr double log_of_zero = -1000;
  return -expm1(updates * std::max(std::log(beta), log_of_zero));
}

UpdateRule adamw_rule(const AdamWOptions& options) {
  for (const double beta : options.betas) {
    require_option("AdamW", "a beta", beta, beta >= 0 && beta < 1, "in [0, 1)");
  }
  require_not_negative("AdamW", "eps", options.eps);
  static const Kernel update = update_kernel("adamw", adamw, 2, 4);
  const auto coefficients = [betas = options.betas](const UpdateRule::Progress& now) {
    return std::vector{1 - now.lr * now.weight_decay,
                       now.lr / bias_correction(betas[0], now.updates),
                       1 / sqrt(bias_correction(betas[1], now.updates))};
  };
  const auto [beta1, beta2] = options.betas;
  return {"AdamW",
          {"exp_avg", "exp_avg_sq"},
          coefficients,
          applying(update, {1 - beta1, 1 - beta2, options.eps, beta2})};
}

}  // namespace

SGD::SGD(const Parameters& parameters, const SgdOptions& options)
    : Optimizer(parameters, sgd_rule(options), options.lr, options.weight_decay, options.schedule) {
}

AdamW::AdamW(const Parameters& parameters, const AdamWOptions& options)
    : Optimizer(parameters, adamw_rule(options), options.lr, options.weight_decay,
                options.schedule) {}

}  // namespace weft::optim
