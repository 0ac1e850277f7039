#include "worker/tensor_file.h"

namespace runoff {

PlacedSample TensorWriter::append(const TensorSet& tensors) {
  PlacedSample places;
  for (const auto& [name, tensor] : tensors) {
    if (!is_plain(tensor.dtype())) {
      throw UnsupportedError("\"{}\" has type {}", name, dtype_name(tensor.dtype()));
    }
    // An empty tensor takes a byte, so that its offset lies in the file and the file can be mapped.
    const Bytes content = tensor.size() == 0 ? as_bytes(" ") : tensor.bytes();
    places.push_back({name, tensor.type(), path_.string(), end_});
    file_.write_at(end_, content);
    end_ += round_up(content.size(), tensor_alignment);
  }
  return places;
}

TensorSet TensorReader::read(const PlacedSample& places) {
  TensorSet tensors;
  for (const TensorPlace& place : places) {
    const size_t size = place.type.byte_size();
    if (size == 0) {
      tensors.push_back({place.name, Tensor(place.type.dtype, place.type.shape)});
      continue;
    }
    std::shared_ptr<os::MappedFile>& file = files_[place.file];
    if (!file) {
      file = std::make_shared<os::MappedFile>(place.file);
    }
    const Bytes whole = file->bytes();
    if (place.offset > whole.size() || size > whole.size() - place.offset) {
      throw Error("tensor \"{}\" ({}) does not lie within its file", place.name,
                  place.type.describe());
    }
    tensors.push_back(
        {place.name, Tensor::from_bytes(place.type, whole.subspan(place.offset, size), file)});
  }
  return tensors;
}

}  // namespace runoff
