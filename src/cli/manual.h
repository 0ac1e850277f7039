// The man page and the shells' completions, from the commands' own definitions.
#pragma once

#include "cli/parser.h"

namespace runoff::cli {

// `form` is man, bash, zsh or fish. Throws InputError for another.
std::string manual(const std::vector<Command>& commands, const std::string& form);

}  // namespace runoff::cli
