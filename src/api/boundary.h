// What the files of the C interface share. No exception crosses it.
#pragma once

#include <runoff/runoff.h>

#include <string_view>

#include "base/error.h"
#include "base/tensor.h"

namespace runoff::api {

// Keeps the message for runoff_last_error.
runoff_status fail(runoff_status status, std::string_view message);
// For a handler: the same for the exception at hand.
runoff_status fail_with_current();

// `make` returns a unique_ptr to what the caller gets.
template <class Handle, class Make>
runoff_status hand_over(Handle** target, const Make& make) {
  if (target == nullptr) {
    return fail(RUNOFF_BAD_INPUT, "the last argument is NULL; give the address of a pointer");
  }
  *target = nullptr;
  try {
    *target = make().release();
    return RUNOFF_OK;
  } catch (...) {
    return fail_with_current();
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) {
    throw InputError("{} is NULL", name);
  }
  return *pointer;
}

// Throws InputError unless the description fits the data.
Tensor view_of(const runoff_tensor& given, const std::string& name);

}  // namespace runoff::api
