// What is made from constants, shared by the plans that need it in the same form.
#pragma once

#include <map>
#include <mutex>

#include "engine/program.h"

namespace runoff::engine {

// Lives as long as a plan holds it.
struct PackedWeights {
  Constant source;  // Held so that no other constant can take its address.
  std::shared_ptr<std::byte> memory;
  size_t bytes = 0;

  const float* data() const { return reinterpret_cast<const float*>(memory.get()); }
};

class WeightCache {
 public:
  // `form` and `scale` must hold all that the packed values depend on, apart from the source.
  // Calls `pack` to fill `count` floats unless somebody holds them already.
  std::shared_ptr<const PackedWeights> get(const Constant& source, const std::vector<int64_t>& form,
                                           const std::vector<float>& scale, int64_t count,
                                           const std::function<void(float*)>& pack);
  // A constant that is computed from another. It must hold its source, and `form` all else that it
  // depends on. Returns the one that is in use already, so that what is packed from it is shared.
  Constant derived(const Constant& source, const std::vector<int64_t>& form, StoredTensor made);
  // The same for one that is known by a text. It must hold every constant whose address is in that.
  Constant shared(const std::string& recipe, StoredTensor made);
  // The elements of a constant, which are decoded or computed once for all who hold them.
  Tensor loaded(const Constant& source);

  // Of the packed weights.
  size_t bytes() const;

 private:
  struct Loaded {
    Constant source;
    Tensor elements;
  };

  // Holds nothing alive.
  template <class Key, class T>
  struct Register {
    std::map<Key, std::weak_ptr<const T>> entries;
    size_t swept_size = 0;

    template <class Make>
    std::shared_ptr<const T> get(const Key& key, Make make);
  };
  using Form = std::tuple<uintptr_t, std::vector<int64_t>, std::vector<float>>;

  mutable std::mutex mutex_;
  Register<Form, PackedWeights> packed_;
  Register<Form, StoredTensor> derived_;
  Register<std::string, StoredTensor> shared_;
  Register<const StoredTensor*, Loaded> loaded_;
};

}  // namespace runoff::engine
