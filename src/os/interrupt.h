// Ctrl-C and its kin, turned into an exception at the next wait, so that destructors clean up.
#pragma once

namespace runoff::os {

// Also turns a closed pipe and a file size limit from fatal signals into write errors.
void catch_interrupts();
// Throws Interrupted, once for each request.
void throw_if_interrupted();
// If a request came, ends the process as it would have, so that a calling shell stops too.
void exit_if_interrupted();

}  // namespace runoff::os
