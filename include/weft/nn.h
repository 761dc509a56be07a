#pragma once

// Neural networks: functions, layers and modules.

#include "weft/nn/convolution.h"
#include "weft/nn/functional.h"
