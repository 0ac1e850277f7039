// `runoff agent`: a suite's hands on another machine. It talks on stdin and stdout.
#pragma once

#include "suite/suite.h"

namespace runoff::suite {

void run_agent(const RunBench& run_bench);

}  // namespace runoff::suite
