#include "workload/tasks/prediction.h"

#include <algorithm>

#include "workload/tasks/outputs.h"

namespace runoff {

std::vector<Prediction> postprocess(const Processing& processing, const Prepared& prepared,
                                    const TensorSet& outputs) {
  const TaskInput input{processing, prepared, outputs};
  switch (processing.task) {
    case Task::classify:
      return classify(input);
    case Task::detect:
      return detect(input);
    case Task::segment:
      return segment(input);
    case Task::embed:
      return embed(input);
    case Task::none:
      break;
  }
  return {};
}

double overlap_of(const Area& a, const Area& b) {
  const auto size = [](const Area& area) {
    return std::max<double>(0, area.right - area.left) *
           std::max<double>(0, area.bottom - area.top);
  };
  const double both = size({std::max(a.left, b.left), std::max(a.top, b.top),
                            std::min(a.right, b.right), std::min(a.bottom, b.bottom)});
  const double either = size(a) + size(b) - both;
  if (either > 0) {
    return both / either;
  }
  return std::tie(a.left, a.top, a.right, a.bottom) == std::tie(b.left, b.top, b.right, b.bottom)
             ? 1
             : 0;
}

}  // namespace runoff
