#include <windows.h>

#include "core/shutdown.h"

namespace weft::os {

bool other_threads_were_ended() {
  // No header declares it.
  void* const address = reinterpret_cast<void*>(
      ::GetProcAddress(::GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress"));
  return address != nullptr && reinterpret_cast<BOOLEAN(NTAPI*)()>(address)() != 0;
}

}  // namespace weft::os
