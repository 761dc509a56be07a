#pragma once

// All of Weft.

#include "weft/array.h"
#include "weft/benchmark.h"
#include "weft/compile.h"
#include "weft/device.h"
#include "weft/dtype.h"
#include "weft/error.h"
#include "weft/generate.h"
#include "weft/hub.h"
#include "weft/language_model.h"
#include "weft/nn.h"
#include "weft/ops.h"
#include "weft/profile.h"
#include "weft/random.h"
#include "weft/selftest.h"
#include "weft/settings.h"
#include "weft/shape.h"
#include "weft/tokenizer.h"
