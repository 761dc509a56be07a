#pragma once
#include <cstdlib>
inline unsigned tune(const char* name, unsigned fallback) {
  const char* v = std::getenv(name);
  return v ? std::atoi(v) : fallback;
}
