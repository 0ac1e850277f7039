// The user's arrays, read from --input or --expected and fitted to the model.
#pragma once

#include "graph/graph.h"
#include "workload/combine.h"

namespace runoff {

enum class Side { inputs, outputs };

// `[NAME=]PATH`.
struct DataArgument {
  // Empty, or the name of one of the model's values.
  std::string name;
  Path path;
};

DataArgument parse_data_argument(const std::string& argument, const std::vector<ValueInfo>& values,
                                 Side side);

// By its extension, or else its first bytes.
bool is_array_file(const Path& file);
// The files that would be read as arrays from a folder: all but clutter and tables.
std::vector<Path> array_candidates(const Path& folder);
// Its subfolders test_data_set_N in order, unless it holds nothing but arrays of its own.
std::vector<Path> test_data_sets(const Path& folder);
// Whether it is, or holds, a folder of ONNX's test data with outputs.
bool has_test_outputs(const Path& folder);

// An .npy, .npz or .pb file, or a folder of them, in the types and ranks of `values`. Not every
// value need be there. A folder's files of one sample each are read again when they are needed.
SharedCorpus read_array_data(const DataArgument& argument, const std::vector<ValueInfo>& values,
                             Side side, std::vector<std::string>& notes);

}  // namespace runoff
