#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "backend/webgpu/gpu.h"
#include "core/interrupt.h"

namespace weft::backend::webgpu {

/// WebGPU has no wait that can time out or be interrupted. Naps grow with the wait, and so add
/// little to it. False if the time ran out first.
inline bool poll_until_finished(Gpu& gpu, Ticket ticket, std::chrono::nanoseconds timeout) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (gpu.finished() < ticket) {
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (waited >= timeout) return false;
    check_interrupt();
    if (waited < 1ms) {
      std::this_thread::yield();  // The shortest nap is longer than a small kernel.
    } else {
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 16, 1ms));
    }
  }
  return true;
}

}  // namespace weft::backend::webgpu
