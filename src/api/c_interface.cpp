// The functions of runoff.h that open and run a session.
#include <algorithm>
#include <array>

#include "api/boundary.h"
#include "api/deployment.h"
#include "os/environment.h"

struct runoff_session {
  runoff::api::Deployment deployment;
  // Those of the descriptions below.
  std::vector<runoff::Shape> shapes;
  std::vector<runoff_tensor> inputs;
  std::vector<runoff_tensor> outputs;
  // A fork has none of its threads, and shares its workers and files.
  int64_t process = runoff::os::process_id();
};

struct runoff_outputs {
  runoff::api::Answer answer;
  std::vector<runoff_tensor> tensors;
  int64_t process = 0;
};

namespace runoff::api {
namespace {

// Of a fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 2048> last_error{};

const Deployment& deployment_of(const runoff_session* session) {
  if (required(session, "the session").process != os::process_id()) {
    throw InputError("a session does not survive a fork; open it in this process");
  }
  return session->deployment;
}

template <class Handle>
void free_if_own(Handle* handle) {
  if (handle != nullptr && handle->process == os::process_id()) {
    delete handle;
  }
}

OpenRequest request_of(const char* path, const runoff_options* options) {
  OpenRequest request{&required(path, "the path")};
  if (options == nullptr) {
    return request;
  }
  if (options->size != sizeof(runoff_options) ||
      (options->flags & ~uint64_t{RUNOFF_STRICT | RUNOFF_TRUST}) != 0) {
    throw InputError(
        "the options are not those of runoff {}; start from RUNOFF_DEFAULT_OPTIONS, or link a "
        "later release",
        RUNOFF_VERSION);
  }
  request.runtime = options->runtime == nullptr ? "" : options->runtime;
  request.processing = options->processing == nullptr ? "" : options->processing;
  request.strict = (options->flags & RUNOFF_STRICT) != 0;
  request.trust = (options->flags & RUNOFF_TRUST) != 0;
  return request;
}

std::vector<runoff_tensor> describe(const std::vector<ValueInfo>& values,
                                    std::vector<Shape>& shapes) {
  std::vector<runoff_tensor> descriptions;
  for (const ValueInfo& value : values) {
    Shape& shape = shapes.emplace_back();
    for (const Dimension& dimension : value.dimensions.value_or(std::vector<Dimension>())) {
      shape.push_back(dimension.known() ? dimension.size : -1);
    }
    descriptions.push_back({value.name.c_str(), static_cast<runoff_dtype>(value.dtype),
                            value.dimensions ? static_cast<int32_t>(shape.size()) : -1,
                            shape.data()});
  }
  return descriptions;
}

TensorSet named_inputs(const Signature& signature, const runoff_tensor* inputs, size_t count) {
  if (count > signature.inputs.size()) {
    throw InputError("{} were given, and the model takes {}",
                     counted(static_cast<int64_t>(count), "input"), quoted_names(signature.inputs));
  }
  TensorSet tensors(count);
  for (size_t index = 0; index < count; ++index) {
    const runoff_tensor& input = (&required(inputs, "the list of inputs"))[index];
    tensors[index].name = input.name == nullptr ? signature.inputs[index].name : input.name;
    tensors[index].tensor = view_of(input, tensors[index].name);
  }
  return tensors;
}

std::unique_ptr<runoff_outputs> publish(const runoff_session* session, Answer answer) {
  auto outputs = std::make_unique<runoff_outputs>(
      runoff_outputs{.answer = std::move(answer), .process = session->process});
  for (const auto& [name, tensor] : outputs->answer.outputs) {
    outputs->tensors.push_back({name.c_str(), static_cast<runoff_dtype>(tensor.dtype()),
                                static_cast<int32_t>(tensor.shape().size()), tensor.shape().data(),
                                tensor.data(), tensor.bytes().size()});
  }
  return outputs;
}

template <class Owner, class Item>
const Item* item_at(const Owner* owner, std::vector<Item> Owner::*list, size_t index) {
  return owner != nullptr && index < (owner->*list).size() ? &(owner->*list)[index] : nullptr;
}

}  // namespace

runoff_status fail(runoff_status status, std::string_view message) {
  size_t kept = std::min(message.size(), last_error.size() - 1);
  // A character is not cut in two.
  while (kept > 0 && kept < message.size() &&
         (static_cast<uint8_t>(message[kept]) & 0xC0U) == 0x80U) {
    --kept;
  }
  *std::copy_n(message.begin(), kept, last_error.begin()) = '\0';
  return status;
}

runoff_status fail_with_current() {
  try {
    throw;
  } catch (const InputError& error) {
    return fail(RUNOFF_BAD_INPUT, error.what());
  } catch (const UnsupportedError& error) {
    return fail(RUNOFF_UNSUPPORTED, error.what());
  } catch (const UnavailableError& error) {
    return fail(RUNOFF_UNAVAILABLE, error.what());
  } catch (const Interrupted&) {
    return fail(RUNOFF_STOPPED, "training was stopped; the option resume goes on from there");
  } catch (const std::bad_alloc&) {
    return fail(RUNOFF_OUT_OF_MEMORY, "out of memory; try smaller inputs, or free outputs sooner");
  } catch (const std::exception& error) {
    return fail(RUNOFF_FAILED, error.what());
  } catch (...) {
    return fail(RUNOFF_FAILED, "the runtime failed without saying why");
  }
}

Tensor view_of(const runoff_tensor& given, const std::string& name) {
  const auto dtype = static_cast<DType>(given.dtype);
  if (!is_plain(dtype)) {
    throw InputError("input \"{}\" has the unknown element type {}", name, given.dtype);
  }
  if (given.rank < 0 || static_cast<size_t>(given.rank) > max_rank ||
      (given.rank > 0 && given.shape == nullptr)) {
    throw InputError("input \"{}\" needs a rank from 0 to {}, and as many sizes", name, max_rank);
  }
  TensorType type{dtype, Shape(given.shape, given.shape + given.rank)};
  if (type.byte_size() != given.bytes) {
    throw InputError("input \"{}\" is {}, which takes {} bytes, but it has {}", name,
                     type.describe(), type.byte_size(), given.bytes);
  }
  if (given.bytes == 0) {
    return {dtype, type.shape};
  }
  if (given.data == nullptr || reinterpret_cast<uintptr_t>(given.data) % dtype_size(dtype) != 0) {
    throw InputError("the data of input \"{}\" is NULL, or not aligned for {}", name,
                     dtype_name(dtype));
  }
  return Tensor::view(std::move(type), given.data);
}

}  // namespace runoff::api

using namespace runoff::api;

const char* runoff_version() {
  return RUNOFF_VERSION;
}

const char* runoff_last_error() {
  return last_error.data();
}

runoff_status runoff_open(const char* path, const runoff_options* options,
                          runoff_session** session) {
  return hand_over(session, [&] {
    auto opened = std::make_unique<runoff_session>(
        runoff_session{open_deployment(request_of(path, options))});
    opened->inputs = describe(opened->deployment.signature.inputs, opened->shapes);
    opened->outputs = describe(opened->deployment.signature.outputs, opened->shapes);
    return opened;
  });
}

void runoff_close(runoff_session* session) {
  free_if_own(session);
}

const char* runoff_runtime(const runoff_session* session) {
  return session == nullptr ? nullptr : session->deployment.runtime.c_str();
}

const char* runoff_runtime_version(const runoff_session* session) {
  return session == nullptr ? nullptr : session->deployment.version.c_str();
}

const char* runoff_warning(const runoff_session* session, size_t index) {
  const std::string* line =
      item_at(session == nullptr ? nullptr : &session->deployment, &Deployment::warnings, index);
  return line == nullptr ? nullptr : line->c_str();
}

const runoff_tensor* runoff_input(const runoff_session* session, size_t index) {
  return item_at(session, &runoff_session::inputs, index);
}

const runoff_tensor* runoff_output(const runoff_session* session, size_t index) {
  return item_at(session, &runoff_session::outputs, index);
}

runoff_status runoff_run(runoff_session* session, const runoff_tensor* inputs, size_t count,
                         runoff_outputs** outputs) {
  return hand_over(outputs, [&] {
    const Deployment& deployment = deployment_of(session);
    return publish(session, deployment.run(named_inputs(deployment.signature, inputs, count)));
  });
}

runoff_status runoff_run_on_device(runoff_session* session, const runoff_tensor* inputs,
                                   size_t count, runoff_outputs** outputs) {
  return hand_over(outputs, [&] {
    const Deployment& deployment = deployment_of(session);
    if (!deployment.device_backend) {
      throw runoff::InputError("device pointers need a session on native,device=cuda");
    }
    const runoff::Signature& signature = deployment.signature;
    return publish(session, deployment.device_backend(
                                signature.arrange(named_inputs(signature, inputs, count))));
  });
}

runoff_status runoff_predict(runoff_session* session, const runoff_tensor* item,
                             runoff_outputs** outputs) {
  return hand_over(outputs, [&] {
    const Deployment& deployment = deployment_of(session);
    return publish(session,
                   deployment.predict(deployment, view_of(required(item, "the item"), "item")));
  });
}

runoff_status runoff_predict_row(runoff_session* session, const runoff_pair* cells, size_t count,
                                 runoff_outputs** outputs) {
  return hand_over(outputs, [&] {
    const Deployment& deployment = deployment_of(session);
    RawRow row;
    for (size_t index = 0; index < count; ++index) {
      const runoff_pair& cell = (&required(cells, "the row"))[index];
      row.names.emplace_back(&required(cell.name, "a cell's name"));
      row.cells.emplace_back(cell.value == nullptr ? "" : cell.value);
    }
    return publish(session, deployment.predict_row(deployment, row));
  });
}

const runoff_tensor* runoff_outputs_at(const runoff_outputs* outputs, size_t index) {
  return item_at(outputs, &runoff_outputs::tensors, index);
}

const char* runoff_outputs_prediction(const runoff_outputs* outputs) {
  return outputs == nullptr ? nullptr : outputs->answer.prediction.c_str();
}

void runoff_outputs_free(runoff_outputs* outputs) {
  free_if_own(outputs);
}
