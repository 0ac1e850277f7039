#include "sources/source.h"

#include "sources/gather.h"
#include "sources/hub.h"
#include "sources/origin.h"
#include "sources/torch_source.h"

namespace runoff {

ModelFiles resolve_source(const SourceRequest& request, Progress& progress) {
  const bool has_torch_options = !request.weights.empty() || request.opset.has_value();
  Origin origin = identify_source(request.name);
  if (origin.kind == SourceKind::hub) {
    origin = fetch_from_hub(origin.name, has_torch_options, progress);
  }
  if (origin.kind == SourceKind::onnx) {
    if (has_torch_options) {
      throw InputError("{} applies to a PyTorch source, and {} is taken as ONNX; leave it out",
                       request.opset ? "--opset" : "--weights", request.name);
    }
    return {.onnx = gather_external_data(origin.name, progress)};
  }
  try {
    return resolve_torch_source(origin, request, progress);
  } catch (const InputError& error) {
    throw InputError("{}: {}", request.name, error.what());
  }
}

}  // namespace runoff
