// OpenVINO, on its CPU, GPU and NPU plugins.
#include <algorithm>
#include <array>
#include <utility>

#include "os/clock.h"
#include "os/environment.h"
#include "os/library.h"
#include "os/machine.h"
#include "runtimes/device.h"
#include "runtimes/openvino_api.h"
#include "runtimes/openvino_profile.h"
#include "runtimes/runtime.h"

namespace runoff {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using Properties = std::map<std::string, std::string>;

constexpr size_t max_property_strings = 48;
constexpr const char* precision_key = "INFERENCE_PRECISION_HINT";
constexpr const char* threads_key = "INFERENCE_NUM_THREADS";
constexpr const char* denormals_key = "CPU_DENORMALS_OPTIMIZATION";

ov::Api load_api(const Path& path) {
  // In an archive, nothing but a script's variables would lead to these.
  for (const char* up : {"../..", "../../.."}) {
    const Path threading =
        path.parent_path() / up / "3rdparty" / "tbb" / (os::is_windows ? "bin" : "lib");
    os::try_to_load(os::find_library_in(threading, "tbb"));
  }
  os::try_to_load(os::find_library_in(path.parent_path(), "openvino"));
  const os::Library library(path);
  ov::Api api{};
#define RUNOFF_BIND(name) library.bind(api.name, "ov_" #name)
  RUNOFF_OPENVINO_FUNCTIONS(RUNOFF_BIND);
#undef RUNOFF_BIND
  return api;
}

// Each layer that an error passes through adds a line that names its source file.
std::string without_source_lines(const std::string& message) {
  std::vector<std::string> lines = split(message, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("Exception from ") ||
           (line.starts_with("Check '") && line.ends_with(':'));
  });
  const std::string kept = trim(join(lines, " "));
  return kept.empty() ? message : kept;
}

// "GPU.1" for gpu:1.
std::string plugin_for(const std::string& device) {
  const std::string kind = device_kind(device);
  const std::string plugin = kind == "gpu" ? "GPU" : kind == "npu" ? "NPU" : "CPU";
  return kind == device ? plugin : text("{}.{}", plugin, device_ordinal(device));
}

void add_cpu_properties(const LoadOptions& options, Properties& properties) {
  properties[threads_key] = std::to_string(options.threads);
  // Each would pin its threads to the same first cores.
  if (options.shares_cores && !options.throughput_mode) {
    properties["ENABLE_CPU_PINNING"] = "NO";
  }
  // Latency mode would stop at one thread a core, where the other runtimes take what they are
  // given.
  if (options.threads > os::describe_machine().physical_cores) {
    properties["ENABLE_HYPER_THREADING"] = "YES";
  }
}

Properties properties_for(const LoadOptions& options) {
  Properties properties = {{"PERFORMANCE_HINT", "LATENCY"}};
  if (options.throughput_mode) {
    properties["PERFORMANCE_HINT"] = "THROUGHPUT";
    properties["PERFORMANCE_HINT_NUM_REQUESTS"] = std::to_string(options.instances);
  }
  if (options.device == "cpu") {
    add_cpu_properties(options, properties);
  } else if (options.for_placement) {
    properties["PERF_COUNT"] = "YES";
  }
  // Left alone, a plugin picks bf16 or f16 wherever it has them. An NPU has nothing higher.
  if (options.precision != "default" && device_kind(options.device) != "npu") {
    properties[precision_key] = options.precision == "bf16"   ? "bf16"
                                : options.precision == "fp16" ? "f16"
                                                              : "f32";
  }
  for (const auto& [key, value] : options.options) {
    properties[key] = value;
  }
  return properties;
}

class OpenVino : public Runtime {
 public:
  explicit OpenVino(const Path& library) : library_(library), api_(load_api(library)) {
    core_ = create(api_.core_free, api_.core_create);
    find_element_types();
  }

  std::string version() const override {
    ov::Version version{};
    check(api_.get_openvino_version(&version));
    std::string number = split(version.build, '-')[0];
    api_.version_free(&version);
    return number;
  }

  InEffect load(const LoadOptions& options) override {
    options_ = options;
    plugin_ = plugin_for(options.device);
    const std::string device_name = plugin_ == "CPU" ? "" : open_accelerator();
    const auto model = create(api_.model_free, api_.core_read_model, core_.get(),
                              options.model.string().c_str(), nullptr);
    if (options.fixed_shapes && api_.model_is_dynamic(model.get())) {
      reshape(model.get(), options.inputs);
    }
    Properties properties = properties_for(options);
    // Asked for f16 on a CPU without it, the plugin would drop to the coarser bf16.
    if (options.precision == "fp16" && !options.options.contains(precision_key) && !has_fp16()) {
      properties[precision_key] = "f32";
    }
    InEffect effect{.device = options.device, .settings = properties};
    if (!options.cache_folder.empty()) {
      const Path folder = options.cache_folder / safe_file_name(version() + " " + device_name);
      effect.compiled = !properties.contains("CACHE_DIR") && os::list_folder(folder).empty();
      properties.try_emplace("CACHE_DIR", folder.string());
    }
    compile(model.get(), properties, std::make_index_sequence<max_property_strings>());
    make_request();

    // The properties are only hints, so what is in effect is read back.
    for (const char* key :
         {precision_key, threads_key, denormals_key, "NUM_STREAMS", "ENABLE_CPU_PINNING"}) {
      effect.settings[key] = property(key);
    }
    const std::string& precision = effect.settings[precision_key];
    effect.precision = precision == "bf16" ? "bf16" : precision == "f16" ? "fp16" : "fp32";
    effect.threads = static_cast<int>(parse_integer(effect.settings[threads_key]).value_or(0));
    if (plugin_ == "CPU") {
      effect.flush_denormals = effect.settings[denormals_key] == "YES";
    } else {
      describe_accelerator(device_name, effect);
    }
    return effect;
  }

  std::unique_ptr<Runtime> share() override {
    auto other = std::make_unique<OpenVino>(library_);
    other->options_ = options_;
    other->compiled_ = compiled_;
    other->context_ = context_;
    other->make_request();
    return other;
  }

  std::unique_ptr<Call> bind(TensorSet inputs) override {
    return std::make_unique<BoundCall>(*this, std::move(inputs));
  }

  // The counters are turned on when a model is compiled, so this compiles it again.
  Recording profile(const TensorSet& inputs, const ProfileRequest& request) override {
    LoadOptions options = options_;
    options.options["PERF_COUNT"] = "YES";
    OpenVino twin(library_);
    twin.load(options);
    return twin.record(inputs, request);
  }

  // Only the CPU's counters list the nodes when they are off, and before any call.
  Placement placement(const TensorSet& inputs, const Path& /*folder*/) override {
    if (options_.device != "cpu") {
      bind(inputs)->run();
    }
    return ov::placement_of(counters(), options_.device);
  }

 private:
  // Returns its name.
  std::string open_accelerator() {
    std::string name;
    try {
      name = device_property("FULL_DEVICE_NAME");
    } catch (const Error&) {
      throw UnavailableError(
          "OpenVINO finds no {}; it needs an Intel one, and Intel's driver for it", plugin_);
    }
    if (ov::Context* context = nullptr;
        api_.core_get_default_context(core_.get(), plugin_.c_str(), &context) == 0) {
      context_ = {context, api_.remote_context_free};
    }
    return name;
  }

  void describe_accelerator(const std::string& name, InEffect& effect) const {
    std::erase_if(effect.settings, [](const auto& setting) { return setting.second.empty(); });
    const std::string used = property("EXECUTION_DEVICES");
    if (!used.empty() && !contains(lower(used), device_kind(options_.device))) {
      effect.device = lower(used);
    }
    // An NPU may not answer the question, and never computes in FP32.
    if (plugin_.starts_with("NPU") && effect.precision == "fp32") {
      effect.precision = "fp16";
    }
    effect.settings["gpu"] = name;
    if (!context_) {
      effect.settings["copies"] = "its tensors to the device and back";
    }
  }

  // On a GPU or an NPU it is a copy, in memory that the device reads without another.
  Owned<ov::Tensor> place(Tensor& tensor) const {
    Shape sizes = tensor.shape();
    const ov::Shape shape{std::ssize(sizes), sizes.data()};
    const int type = element_types_.at(tensor.dtype());
    if (!context_ || sizes.empty() || tensor.bytes().empty()) {
      return create(api_.tensor_free, api_.tensor_create_from_host_ptr, type, shape, tensor.data());
    }
    auto shared = create(api_.tensor_free, api_.remote_context_create_host_tensor, context_.get(),
                         type, shape);
    void* data = nullptr;
    check(api_.tensor_data(shared.get(), &data));
    copy_bytes(tensor.bytes(), static_cast<std::byte*>(data));
    return shared;
  }

  void make_request() {
    request_ =
        create(api_.infer_request_free, api_.compiled_model_create_infer_request, compiled_.get());
    for (const InputSignature& input : options_.inputs) {
      ports_.push_back(port(api_.compiled_model_input_by_name, compiled_.get(), input.name));
    }
  }

  Recording record(const TensorSet& inputs, const ProfileRequest& request) {
    const std::unique_ptr<Call> call = bind(inputs);
    ov::Reading now;
    std::vector<ov::Reading> readings;
    const auto read_after = [&](int64_t calls) {
      const int64_t start_ns = os::now_ns();
      for (int64_t count = 0; count < calls; ++count) {
        call->run();
      }
      now = {now.calls + calls, now.spent_ns + os::now_ns() - start_ns, counters()};
      readings.push_back(now);
    };
    read_after(request.warmup);
    const int64_t window = (request.max_calls + ov::counter_windows - 1) / ov::counter_windows;
    while (!request.is_met(now.calls - request.warmup, now.spent_ns - readings[0].spent_ns)) {
      read_after(std::min(window, request.warmup + request.max_calls - now.calls));
    }
    return ov::recording_between(readings);
  }

  std::vector<ov::Counter> counters() const {
    ov::ProfilingInfoList list{};
    check(api_.infer_request_get_profiling_info(request_.get(), &list));
    const Owned<ov::ProfilingInfoList> owner(&list, api_.profiling_info_list_free);
    std::vector<ov::Counter> found;
    for (const ov::ProfilingInfo& info : std::span(list.items, list.size)) {
      found.push_back({info.node_name, info.node_type, info.exec_type, info.real_time_us});
    }
    return found;
  }

  class BoundCall : public Call {
   public:
    BoundCall(OpenVino& runtime, TensorSet inputs) : runtime_(runtime), inputs_(std::move(inputs)) {
      for (auto& [name, tensor] : inputs_) {
        tensors_.push_back(runtime_.place(tensor));
      }
    }

    void run() override {
      const ov::Api& api = runtime_.api_;
      ov::Request* request = runtime_.request_.get();
      for (size_t index = 0; index < tensors_.size(); ++index) {
        if (const ov::Port* port = runtime_.ports_.at(index).get()) {
          runtime_.check(
              api.infer_request_set_tensor_by_const_port(request, port, tensors_[index].get()));
        }
      }
      runtime_.check(api.infer_request_infer(request));
    }

    TensorSet outputs() override {
      TensorSet named;
      for (const std::string& name : runtime_.options_.outputs) {
        named.push_back({name, runtime_.output(name)});
      }
      return named;
    }

   private:
    OpenVino& runtime_;
    TensorSet inputs_;
    std::vector<Owned<ov::Tensor>> tensors_;
  };

  void check(ov::Status status) const {
    if (status != 0) {
      const Owned<const char> message(api_.get_last_err_msg(), api_.free);
      throw Error(message ? without_source_lines(message.get()) : text("status {}", status));
    }
  }

  // For a function that returns a new object through its last argument.
  template <class T, class Function, class... Arguments>
  Owned<T> create(void (*release)(T*), Function function, Arguments... arguments) const {
    T* made = nullptr;
    check(function(arguments..., &made));
    return {made, release};
  }

  // Null for an input that OpenVINO dropped because nothing reads it.
  template <class Function, class Owner>
  Owned<ov::Port> port(Function by_name, Owner* owner, const std::string& name) const {
    ov::Port* found = nullptr;
    return {by_name(owner, name.c_str(), &found) == 0 ? found : nullptr,
            api_.output_const_port_free};
  }

  // Releases have renumbered the element types, but kept their order. So the numbers are found
  // from the types' widths.
  void find_element_types() {
    const auto first_of_width = [&](int from, size_t bits) {
      constexpr int last_type = 32;
      for (int type = from; type < last_type; ++type) {
        int64_t eight = 8;
        ov::Tensor* probe = nullptr;
        size_t bytes = 0;
        if (api_.tensor_create(type, {1, &eight}, &probe) == 0) {
          api_.tensor_get_byte_size(Owned<ov::Tensor>(probe, api_.tensor_free).get(), &bytes);
        }
        if (bytes == bits) {
          return type;
        }
      }
      throw UnavailableError("OpenVINO {} has element types that runoff does not know", version());
    };
    const auto number = [&](int first, std::initializer_list<DType> types) {
      for (const DType dtype : types) {
        element_types_[dtype] = first++;
      }
      return first;
    };
    using enum DType;
    int next = number(first_of_width(1, 8), {boolean, bfloat16, float16, float32, float64});
    next = number(first_of_width(next, 8), {int8, int16, int32, int64});
    number(first_of_width(next, 8), {uint8, uint16, uint32, uint64});
  }

  void reshape(const ov::Model* model, const std::vector<InputSignature>& inputs) const {
    std::vector<const char*> names;
    std::vector<std::vector<ov::Range>> sizes(inputs.size());
    std::vector<ov::PartialShape> shapes;
    for (const InputSignature& input : inputs) {
      if (port(api_.model_const_input_by_name, model, input.name) && !input.type.shape.empty()) {
        std::vector<ov::Range>& own = sizes[names.size()];
        for (const int64_t size : input.type.shape) {
          own.push_back({size, size});
        }
        names.push_back(input.name.c_str());
        shapes.push_back({{std::ssize(own), std::ssize(own)}, own.data()});
      }
    }
    if (!names.empty()) {
      check(api_.model_reshape(model, names.data(), shapes.data(), names.size()));
    }
  }

  // The function is variadic, so it always gets the longest list and is told how much to read.
  template <size_t... index>
  void compile(const ov::Model* model, const Properties& properties,
               std::index_sequence<index...> /*indices*/) {
    std::array<const char*, sizeof...(index)> strings{};
    if (2 * properties.size() > strings.size()) {
      throw InputError("openvino takes at most {} properties", strings.size() / 2);
    }
    size_t count = 0;
    for (const auto& [key, value] : properties) {
      strings[count++] = key.c_str();
      strings[count++] = value.c_str();
    }
    ov::Compiled* compiled = nullptr;
    check(api_.core_compile_model(core_.get(), model, plugin_.c_str(), count, &compiled,
                                  strings[index]...));
    compiled_ = {compiled, api_.compiled_model_free};
  }

  bool has_fp16() const { return contains(device_property("OPTIMIZATION_CAPABILITIES"), "FP16"); }

  std::string device_property(const char* key) const {
    char* value = nullptr;
    check(api_.core_get_property(core_.get(), plugin_.c_str(), key, &value));
    return Owned<const char>(value, api_.free).get();
  }

  std::string property(const char* key) const {
    char* value = nullptr;
    if (api_.compiled_model_get_property(compiled_.get(), key, &value) != 0) {
      return {};
    }
    return Owned<const char>(value, api_.free).get();
  }

  Shape shape_of(const ov::Tensor* tensor) const {
    ov::Shape sizes{};
    const ov::Status status = api_.tensor_get_shape(tensor, &sizes);
    // The C library takes a scalar's rank of 0 for a mistake.
    if (status == ov::invalid_parameter) {
      return {};
    }
    check(status);
    Shape shape(sizes.sizes, sizes.sizes + sizes.rank);
    api_.shape_free(&sizes);
    return shape;
  }

  Tensor output(const std::string& name) const {
    const std::shared_ptr<ov::Tensor> tensor =
        create(api_.tensor_free, api_.infer_request_get_tensor, request_.get(), name.c_str());
    TensorType type{DType::undefined, shape_of(tensor.get())};
    int element_type = 0;
    check(api_.tensor_get_element_type(tensor.get(), &element_type));
    for (const auto& [dtype, number] : element_types_) {
      type.dtype = number == element_type ? dtype : type.dtype;
    }
    void* data = nullptr;
    check(api_.tensor_data(tensor.get(), &data));
    return Tensor::view(type, data, tensor);
  }

  Path library_;
  LoadOptions options_;
  ov::Api api_;
  std::map<DType, int> element_types_;
  Owned<ov::Core> core_{nullptr, nullptr};
  std::string plugin_;
  std::shared_ptr<ov::Context> context_;
  std::shared_ptr<ov::Compiled> compiled_;
  Owned<ov::Request> request_{nullptr, nullptr};
  std::vector<Owned<ov::Port>> ports_;
};

}  // namespace

std::unique_ptr<Runtime> open_openvino(const Path& library) {
  return std::make_unique<OpenVino>(library);
}

}  // namespace runoff
