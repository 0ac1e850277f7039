#include "engine/weight_cache.h"

#include "os/memory.h"

namespace runoff::engine {

template <class Key, class T>
template <class Make>
std::shared_ptr<const T> WeightCache::Register<Key, T>::get(const Key& key, Make make) {
  // Only once it has doubled, so that many insertions take linear time.
  if (entries.size() > 2 * swept_size) {
    std::erase_if(entries, [](const auto& entry) { return entry.second.expired(); });
    swept_size = entries.size();
  }
  std::weak_ptr<const T>& entry = entries[key];
  std::shared_ptr<const T> held = entry.lock();
  if (!held) {
    held = std::make_shared<T>(make());
    entry = held;
  }
  return held;
}

std::shared_ptr<const PackedWeights> WeightCache::get(const Constant& source,
                                                      const std::vector<int64_t>& form,
                                                      const std::vector<float>& scale,
                                                      int64_t count,
                                                      const std::function<void(float*)>& pack) {
  const std::scoped_lock lock(mutex_);
  return packed_.get({reinterpret_cast<uintptr_t>(source.get()), form, scale}, [&] {
    const size_t bytes = count * sizeof(float);
    PackedWeights packed{source, os::allocate_resident_pages(bytes), bytes};
    pack(reinterpret_cast<float*>(packed.memory.get()));
    return packed;
  });
}

Constant WeightCache::derived(const Constant& source, const std::vector<int64_t>& form,
                              StoredTensor made) {
  const std::scoped_lock lock(mutex_);
  return derived_.get({reinterpret_cast<uintptr_t>(source.get()), form, {}},
                      [&] { return std::move(made); });
}

Constant WeightCache::shared(const std::string& recipe, StoredTensor made) {
  const std::scoped_lock lock(mutex_);
  return shared_.get(recipe, [&] { return std::move(made); });
}

Tensor WeightCache::loaded(const Constant& source) {
  const std::scoped_lock lock(mutex_);
  const auto held = loaded_.get(source.get(), [&] { return Loaded{source, source->load()}; });
  return Tensor::view(held->elements.type(), held->elements.data(), held);
}

size_t WeightCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  size_t total = 0;
  for (const auto& [key, entry] : packed_.entries) {
    if (const auto held = entry.lock()) {
      total += held->bytes;
    }
  }
  return total;
}

}  // namespace runoff::engine
