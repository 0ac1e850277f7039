// The functions of OpenVINO's C library that runoff calls, so that it builds with no SDK. Each
// member is the symbol of that name after "ov_". tests/abi holds them against the real headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace runoff::ov {

struct Core;
struct Model;
struct Compiled;
struct Request;
struct Port;
struct Tensor;
struct Context;
using Status = int;  // 0 is success.
inline constexpr Status invalid_parameter = -14;

struct Version {
  const char* build;
  const char* description;
};
struct Shape {
  int64_t rank;
  int64_t* sizes;
};
struct Range {
  int64_t least;
  int64_t most;
};
struct PartialShape {
  Range rank;
  Range* sizes;
};
struct ProfilingInfo {
  int status;
  int64_t real_time_us;
  int64_t cpu_time_us;
  const char* node_name;
  const char* exec_type;
  const char* node_type;
};
struct ProfilingInfoList {
  ProfilingInfo* items;
  size_t size;
};

struct Api {
  const char* (*get_last_err_msg)();
  void (*free)(const char*);
  Status (*get_openvino_version)(Version*);
  void (*version_free)(Version*);
  Status (*core_create)(Core**);
  void (*core_free)(Core*);
  Status (*core_read_model)(const Core*, const char* path, const char* weights, Model**);
  // The rest of the arguments are `count` strings: keys and values in turn.
  Status (*core_compile_model)(const Core*, const Model*, const char* device, size_t count,
                               Compiled**, ...);
  bool (*model_is_dynamic)(const Model*);
  Status (*model_const_input_by_name)(const Model*, const char*, Port**);
  Status (*model_reshape)(const Model*, const char** names, const PartialShape*, size_t count);
  void (*model_free)(Model*);
  Status (*core_get_property)(const Core*, const char* device, const char* key, char** value);
  Status (*compiled_model_get_property)(const Compiled*, const char* key, char** value);
  Status (*compiled_model_input_by_name)(const Compiled*, const char*, Port**);
  Status (*compiled_model_create_infer_request)(const Compiled*, Request**);
  void (*compiled_model_free)(Compiled*);
  void (*output_const_port_free)(Port*);
  Status (*infer_request_set_tensor_by_const_port)(Request*, const Port*, const Tensor*);
  Status (*infer_request_get_tensor)(const Request*, const char* name, Tensor**);
  Status (*infer_request_infer)(Request*);
  Status (*infer_request_get_profiling_info)(const Request*, ProfilingInfoList*);
  void (*profiling_info_list_free)(ProfilingInfoList*);
  void (*infer_request_free)(Request*);
  Status (*tensor_create)(int element_type, Shape, Tensor**);
  Status (*tensor_create_from_host_ptr)(int element_type, Shape, void* data, Tensor**);
  Status (*tensor_get_shape)(const Tensor*, Shape*);
  Status (*tensor_get_element_type)(const Tensor*, int*);
  Status (*tensor_get_byte_size)(const Tensor*, size_t*);
  Status (*tensor_data)(const Tensor*, void**);
  void (*tensor_free)(Tensor*);
  Status (*shape_free)(Shape*);
  Status (*core_get_default_context)(const Core*, const char* device, Context**);
  Status (*remote_context_create_host_tensor)(const Context*, int element_type, Shape, Tensor**);
  void (*remote_context_free)(Context*);
};

// Calls `each` on the name of every member.
#define RUNOFF_OPENVINO_FUNCTIONS(each)         \
  each(get_last_err_msg);                       \
  each(free);                                   \
  each(get_openvino_version);                   \
  each(version_free);                           \
  each(core_create);                            \
  each(core_free);                              \
  each(core_read_model);                        \
  each(core_compile_model);                     \
  each(model_is_dynamic);                       \
  each(model_const_input_by_name);              \
  each(model_reshape);                          \
  each(model_free);                             \
  each(core_get_property);                      \
  each(compiled_model_get_property);            \
  each(compiled_model_input_by_name);           \
  each(compiled_model_create_infer_request);    \
  each(compiled_model_free);                    \
  each(output_const_port_free);                 \
  each(infer_request_set_tensor_by_const_port); \
  each(infer_request_get_tensor);               \
  each(infer_request_infer);                    \
  each(infer_request_get_profiling_info);       \
  each(profiling_info_list_free);               \
  each(infer_request_free);                     \
  each(tensor_create);                          \
  each(tensor_create_from_host_ptr);            \
  each(tensor_get_shape);                       \
  each(tensor_get_element_type);                \
  each(tensor_get_byte_size);                   \
  each(tensor_data);                            \
  each(tensor_free);                            \
  each(core_get_default_context);               \
  each(remote_context_create_host_tensor);      \
  each(remote_context_free);                    \
  each(shape_free)

}  // namespace runoff::ov
