#include "worker/server.h"

#include "os/process.h"
#include "worker/messages.h"

namespace runoff {
namespace {

// Memory that is reused from call to call, as an application's would be.
class Buffers {
 public:
  TensorSet copy(TensorSet tensors) {
    held_.resize(tensors.size());
    for (size_t index = 0; index < tensors.size(); ++index) {
      Tensor& tensor = tensors[index].tensor;
      const Bytes bytes = tensor.bytes();
      if (held_[index].size < bytes.size() || !held_[index].memory) {
        held_[index] = {allocate_aligned(bytes.size()), bytes.size()};
      }
      std::ranges::copy(bytes, held_[index].memory.get());
      tensor = Tensor::view(tensor.type(), held_[index].memory.get());
    }
    return tensors;
  }

 private:
  struct Buffer {
    std::shared_ptr<std::byte> memory;
    size_t size = 0;
  };

  std::vector<Buffer> held_;
};

class Server {
 public:
  explicit Server(std::unique_ptr<Runtime> runtime) : runtime_(std::move(runtime)) {}

  Json answer(const Json& request) {
    const auto op = request.at("op").get<std::string>();
    if (op == "load" && !loaded_) {
      Json reply = runtime_->load(request.get<LoadOptions>());
      loaded_ = true;
      return reply;
    }
    if (op == "infer" && loaded_) {
      return request.value("timed", false) ? infer_timed(request) : infer(request);
    }
    if (op == "bind" && loaded_) {
      bound_.clear();
      for (const Json& sample : request.at("samples")) {
        bound_.push_back(bind(sample));
      }
      return Json::object();
    }
    if (op == "time") {
      return time_slice(bound_, request.get<SliceRequest>());
    }
    if (op == "release") {
      inputs_.release(request.at("file").get<std::string>());
      return Json::object();
    }
    if (op == "profile" && loaded_) {
      return profile(request);
    }
    if (op == "placement" && loaded_) {
      return runtime_->placement(inputs_of(request), request.at("folder").get<std::string>());
    }
    throw InputError("\"{}\" is unknown, or out of order", op);
  }

 private:
  TensorSet inputs_of(const Json& request) {
    return inputs_.read(request.at("inputs").get<PlacedSample>());
  }

  Json profile(const Json& request) {
    const auto wanted = request.get<ProfileRequest>();
    if (wanted.warmup < 0 || wanted.min_calls < 1 || wanted.max_calls < wanted.min_calls) {
      throw InputError("`profile` needs counts above zero");
    }
    Recording recording = runtime_->profile(inputs_of(request), wanted);
    const int64_t room = max_recorded_times / std::max<int64_t>(std::ssize(recording.steps), 1);
    recording.samples.resize(std::clamp<int64_t>(room, 1, std::ssize(recording.samples)));
    return recording;
  }

  std::unique_ptr<Call> bind(const Json& inputs) {
    return runtime_->bind(inputs_.read(inputs.get<PlacedSample>()));
  }

  PlacedSample write_outputs(const Json& request, const TensorSet& outputs) {
    const auto file = request.at("output_file").get<std::string>();
    TensorWriter& writer = outputs_.try_emplace(file, file).first->second;
    writer.rewind();
    return writer.append(outputs);
  }

  Json infer(const Json& request) {
    const std::unique_ptr<Call> call = bind(request.at("inputs"));
    call->run();
    return {{"outputs", write_outputs(request, call->outputs())}};
  }

  Json infer_timed(const Json& request) {
    TensorSet inputs = inputs_of(request);
    const int64_t start_ns = os::now_ns();
    const std::unique_ptr<Call> call = runtime_->bind(input_buffers_.copy(std::move(inputs)));
    const int64_t bound_ns = os::now_ns();
    call->run();
    const int64_t run_ns = os::now_ns();
    const TensorSet outputs = output_buffers_.copy(call->outputs());
    const CallTimes times{bound_ns - start_ns, run_ns - bound_ns, os::now_ns() - run_ns};
    return {{"outputs", write_outputs(request, outputs)}, {"times", times}};
  }

  Buffers input_buffers_;
  Buffers output_buffers_;
  TensorReader inputs_;
  std::map<std::string, TensorWriter> outputs_;
  std::unique_ptr<Runtime> runtime_;
  std::vector<std::unique_ptr<Call>> bound_;
  bool loaded_ = false;
};

Json reply_or_error(const std::function<Json()>& work) {
  const auto failure = [](const char* kind, const char* message) {
    return Json{{"error", {{"kind", kind}, {"message", message}}}};
  };
  try {
    return work();
  } catch (const UnavailableError& error) {
    return failure("unavailable", error.what());
  } catch (const std::bad_alloc&) {
    return failure("failed", "it ran out of memory");
  } catch (const std::exception& error) {
    return failure("failed", error.what());
  }
}

}  // namespace

void serve_worker(const std::string& name, const std::function<std::unique_ptr<Runtime>()>& open) {
  os::ParentChannel channel;
  std::optional<Server> server;
  Json greeting = reply_or_error([&] {
    std::unique_ptr<Runtime> runtime = open();
    const std::string version = runtime->version();
    server.emplace(std::move(runtime));
    return Json{{"runtime", name},
                {"version", version},
                {"capabilities",
                 {{"ops", {"load", "infer", "bind", "time", "release", "profile", "placement"}},
                  {"max_in_flight", 1}}}};
  });
  greeting["protocol"] = protocol_version;
  channel.send(serialise_message(greeting));
  while (server) {
    const std::optional<std::string> line = channel.receive();
    if (!line) {
      return;
    }
    const Json request = parse_message(*line);
    Json reply = reply_or_error([&] { return server->answer(request); });
    reply["id"] = request.value("id", Json());
    channel.send(serialise_message(reply));
  }
}

}  // namespace runoff
