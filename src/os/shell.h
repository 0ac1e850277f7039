// Commands that are printed for the user to type on this system.
#pragma once

#include "base/text.h"
#include "os/environment.h"

namespace runoff::os {

// As one word. Windows' own shell knows no single quotes, and takes a backslash as it is.
inline std::string typed_word(const std::string& word) {
  if (!is_windows) {
    return shell_word(word);
  }
  const bool is_plain = !word.empty() && word.find_first_of(" \t\"'`&|<>^();{}$#") == word.npos;
  return is_plain ? word : '"' + join(split(word, '"'), "\"\"") + '"';
}

}  // namespace runoff::os
