// Ctrl-C and its kin, turned into an exception at the next wait, so that destructors clean up.
#pragma once

namespace runoff::os {

// Turns a closed pipe and a file size limit from fatal signals into write errors.
void ignore_broken_pipes();
// Does that too.
void catch_interrupts();
// Throws Interrupted, once for each request, and only in the thread that called the above.
void throw_if_interrupted();
// The requests so far have been met, and need not end the process.
void forget_interrupts();
// If a request came, ends the process as it would have, so that a calling shell stops too.
void exit_if_interrupted();

}  // namespace runoff::os
