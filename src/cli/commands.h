// The commands. Each is defined in the file of its name.
#pragma once

#include "cli/parser.h"

namespace runoff::cli {

Command bench_command();
Command check_command();
Command profile_command();
Command capacity_command();
Command suite_command();
Command report_command();
Command compare_command();
Command export_command();
Command run_command();
Command serve_command();
Command train_command();
Command inspect_command();
Command doctor_command();

}  // namespace runoff::cli
