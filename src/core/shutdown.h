#pragma once

namespace weft::os {

/// Windows ends all other threads before it runs a DLL's exit handlers, which then must not wait
/// for one, nor for a lock that one may have held.
#ifdef _WIN32
bool other_threads_were_ended();
#else
constexpr bool other_threads_were_ended() { return false; }
#endif

}  // namespace weft::os
