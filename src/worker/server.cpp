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
      copy_bytes(bytes, held_[index].memory.get());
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

// Notes how much of each round trip a service gives to its model.
class NotedCall : public Call {
 public:
  NotedCall(std::unique_ptr<Call> call, std::vector<int64_t>& model_ns)
      : call_(std::move(call)), model_ns_(model_ns) {}

  void run() override {
    call_->run();
    model_ns_.push_back(call_->service_times().value_or(ServiceTimes()).model_ns);
  }
  TensorSet outputs() override { return call_->outputs(); }

 private:
  std::unique_ptr<Call> call_;
  std::vector<int64_t>& model_ns_;
};

// To bind for a service is to encode, and to fetch its outputs is to decode.
CallTimes split_round_trip(const CallTimes& own, const std::optional<ServiceTimes>& theirs) {
  const int64_t coding_ns = std::max<int64_t>(own.copy_in_ns + own.copy_out_ns, 1);
  const ServiceTimes server = theirs.value_or(ServiceTimes());
  const int64_t transport_ns = own.model_ns - server.serialisation_ns - server.copy_in_ns -
                               server.model_ns - server.copy_out_ns;
  if (!theirs || transport_ns <= 0) {
    return {.model_ns = own.model_ns, .serialisation_ns = coding_ns};
  }
  return {server.copy_in_ns, server.model_ns, server.copy_out_ns,
          coding_ns + server.serialisation_ns, transport_ns};
}

class Server {
 public:
  explicit Server(const OpenRuntime& open) : instances_(open), runtime_(&instances_.first()) {}

  Json greeting(const std::string& name) const {
    Json ops = {"load", "infer", "bind", "time", "release", "drive"};
    if (!runtime_->is_service()) {
      ops.push_back("profile");
      ops.push_back("placement");
    }
    return {{"runtime", name},
            {"version", runtime_->version()},
            {"capabilities",
             {{"ops", ops},
              {"max_in_flight", 1},
              {"rereads_inputs", true},
              {"keeps_output_file", true},
              {"throughput_mode", !runtime_->is_service()}}}};
  }

  Json answer(const Json& request) {
    const auto op = request.at("op").get<std::string>();
    if (op == "load" && !loaded_) {
      Json reply = instances_.load(request.get<LoadOptions>());
      loaded_ = true;
      return reply;
    }
    if (op == "infer" && loaded_) {
      return request.value("timed", false) ? infer_timed(request) : infer(request);
    }
    if (op == "bind" && loaded_) {
      bind_samples(request.at("samples"));
      return Json::object();
    }
    if (op == "time") {
      return time(request.get<SliceRequest>());
    }
    if (op == "drive") {
      return instances_.drive(samples_, request.get<DriveRequest>());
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

  void bind_samples(const Json& samples) {
    bound_.clear();
    samples_.clear();
    for (const Json& sample : samples) {
      std::unique_ptr<Call> call =
          runtime_->bind(samples_.emplace_back(inputs_.read(sample.get<PlacedSample>())));
      if (runtime_->is_service()) {
        call = std::make_unique<NotedCall>(std::move(call), noted_ns_);
      }
      bound_.push_back(std::move(call));
    }
  }

  SliceTimes time(const SliceRequest& request) {
    noted_ns_.clear();
    SliceTimes times = time_slice(bound_, request);
    if (!noted_ns_.empty() && std::ranges::min(noted_ns_) > 0) {
      times.model_ns.resize(times.samples_ns.size());
      for (int64_t call = request.untimed; call < std::ssize(noted_ns_); ++call) {
        times.model_ns.at((call - request.untimed) / request.batch) += noted_ns_[call];
      }
    }
    return times;
  }

  PlacedSample write_outputs(const Json& request, const TensorSet& outputs) {
    const auto file = request.at("output_file").get<std::string>();
    TensorWriter& writer = outputs_.try_emplace(file, file).first->second;
    writer.rewind();
    return writer.append(outputs);
  }

  Json infer(const Json& request) {
    const std::unique_ptr<Call> call = runtime_->bind(inputs_of(request));
    call->run();
    return {{"outputs", write_outputs(request, call->outputs())}};
  }

  Json infer_timed(const Json& request) {
    TensorSet inputs = inputs_of(request);
    const bool copies = !runtime_->is_service() && !request.value("in_place", false);
    const int64_t start_ns = os::now_ns();
    const std::unique_ptr<Call> call =
        runtime_->bind(copies ? input_buffers_.copy(std::move(inputs)) : std::move(inputs));
    const int64_t bound_ns = os::now_ns();
    call->run();
    const int64_t run_ns = os::now_ns();
    const TensorSet outputs = copies ? output_buffers_.copy(call->outputs()) : call->outputs();
    CallTimes times{bound_ns - start_ns, run_ns - bound_ns, os::now_ns() - run_ns};
    if (runtime_->is_service()) {
      times = split_round_trip(times, call->service_times());
    }
    return {{"outputs", write_outputs(request, outputs)}, {"times", times}};
  }

  Buffers input_buffers_;
  Buffers output_buffers_;
  TensorReader inputs_;
  std::map<std::string, TensorWriter> outputs_;
  Instances instances_;
  Runtime* runtime_;
  std::vector<TensorSet> samples_;
  std::vector<int64_t> noted_ns_;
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

void serve_worker(const std::string& name, const OpenRuntime& open) {
  os::ParentChannel channel;
  std::optional<Server> server;
  Json greeting = reply_or_error([&] { return server.emplace(open).greeting(name); });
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
