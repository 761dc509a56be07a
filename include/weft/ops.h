#pragma once

// The array functions. Names and meanings follow the Python array API standard.

#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/linalg.h"
#include "weft/ops/manipulation.h"
#include "weft/ops/searching.h"
#include "weft/ops/statistics.h"
