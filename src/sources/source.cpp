#include "sources/source.h"

namespace runoff {

ModelFiles resolve_source(const SourceRequest& request, Progress& /*progress*/) {
  if (!os::is_file(request.name)) {
    throw InputError("there is no file {}; check the path", request.name);
  }
  return {.onnx = std::filesystem::absolute(request.name)};
}

}  // namespace runoff
