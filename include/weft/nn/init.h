#pragma once

// Initial values, as in torch.nn.init. Each function refills a variable, which keeps its shape,
// type and device. Random ones draw from the process's keys, which `random::seed` restarts.

#include <optional>
#include <string_view>

#include "weft/compile.h"
#include "weft/ops/operand.h"

namespace weft::nn::init {

/// What a weight's deviation is scaled by before `nonlinearity`. `param` is leaky ReLU's slope.
double calculate_gain(std::string_view nonlinearity, std::optional<double> param = {});

void constant_(const Variable& tensor, Scalar value);
void zeros_(const Variable& tensor);
void ones_(const Variable& tensor);
void eye_(const Variable& tensor);

void uniform_(const Variable& tensor, double a = 0, double b = 1);
void normal_(const Variable& tensor, double mean = 0, double std = 1);
/// A normal distribution, given that the value lies in [a, b].
void trunc_normal_(const Variable& tensor, double mean = 0, double std = 1, double a = -2,
                   double b = 2);

// These take a weight of shape (out, in, kernel...). `mode` is "fan_in" or "fan_out".

void xavier_uniform_(const Variable& tensor, double gain = 1);
void xavier_normal_(const Variable& tensor, double gain = 1);
void kaiming_uniform_(const Variable& tensor, double a = 0, std::string_view mode = "fan_in",
                      std::string_view nonlinearity = "leaky_relu");
void kaiming_normal_(const Variable& tensor, double a = 0, std::string_view mode = "fan_in",
                     std::string_view nonlinearity = "leaky_relu");

}  // namespace weft::nn::init
