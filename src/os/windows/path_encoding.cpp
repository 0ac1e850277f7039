// libstdc++ 12 reads a path's bytes by the C locale, though it writes them as UTF-8. The linker
// puts this function in place of that facet's do_in, so that paths are UTF-8 both ways.
#include <algorithm>
#include <locale>

#include "os/windows/win32.h"

extern "C" std::codecvt_base::result __wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_(
    const void* /*facet*/, std::mbstate_t& /*state*/, const char* first, const char* last,
    const char*& next, wchar_t* target, const wchar_t* end, wchar_t*& written) {
  const std::wstring wide = runoff::os::widen({first, last});
  if (std::ssize(wide) > end - target) {
    return std::codecvt_base::error;
  }
  next = last;
  written = std::ranges::copy(wide, target).out;
  return std::codecvt_base::ok;
}
