#pragma once

// Neural networks: functions, layers and modules.

#include "weft/nn/builder.h"
#include "weft/nn/convolution.h"
#include "weft/nn/functional.h"
#include "weft/nn/init.h"
#include "weft/nn/layers.h"
#include "weft/nn/losses.h"
#include "weft/nn/module.h"
#include "weft/nn/pooling.h"
#include "weft/nn/transformer.h"
