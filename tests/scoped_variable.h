#pragma once

// Only for files named *_posix.cpp: standard C++ cannot change the environment.

#include <cstdlib>
#include <string>

#include "core/os.h"

/// Sets an environment variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value)
      : name_(name), previous_(weft::os::environment(name).value_or("")) {
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(previous_); }

 private:
  void set(const std::string& value) const { ::setenv(name_, value.c_str(), 1); }

  const char* name_;
  std::string previous_;
};
