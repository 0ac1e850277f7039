// --shape: one option on each line, applied to a few inputs.
#include "fuzz/seeded.h"
#include "workload/declare.h"
#include "workload/shapes.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  return {"any:[]", "any[2, 3]\nbatch:8\nheight:32", "any:1\nids:0:2x7\nimage:2x3x4X5", "2x7x1x1"};
}

void fuzz(Bytes input) {
  std::vector<ShapeSpec> specs;
  for (const std::string& line : split(as_text(input), '\n')) {
    specs.push_back(parse_shape_spec(line));
  }
  std::vector<ValueInfo> inputs = {{.name = "any", .dtype = DType::float32}};
  if (!specs[0].name.empty()) {
    inputs.insert(inputs.end(),
                  {declare("ids:0", "n,s", DType::int64), declare("mask", "?,t", DType::int64),
                   declare("image", "n,3,?,?")});
  }
  std::vector<std::string> notes;
  const std::vector<Shape> shapes = complete_shapes(apply_shapes(inputs, specs), notes);
  for (size_t index = 0; index < inputs.size(); ++index) {
    require(fits(inputs[index], shapes.at(index)));
    for (const ShapeSpec& spec : specs) {
      require((!spec.name.empty() && spec.name != inputs[index].name) ||
              spec.shape == shapes[index]);
    }
  }
  require(inputs.size() == 1 || shapes[1][0] == shapes[3][0]);
}

}  // namespace runoff
