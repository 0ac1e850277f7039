#include "engine/weight_cache.h"

#include "os/memory.h"

namespace runoff::engine {

std::shared_ptr<const PackedWeights> WeightCache::get(const Constant& source,
                                                      const std::vector<int64_t>& form,
                                                      const std::vector<float>& scale,
                                                      int64_t count,
                                                      const std::function<void(float*)>& pack) {
  const std::scoped_lock lock(mutex_);
  Key key{reinterpret_cast<uintptr_t>(source.get()), form, scale};
  if (const auto found = entries_.find(key); found != entries_.end()) {
    if (auto held = found->second.lock()) {
      return held;
    }
  }
  std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
  const size_t bytes = count * sizeof(float);
  auto packed = std::make_shared<PackedWeights>(
      PackedWeights{source, os::allocate_resident_pages(bytes), bytes});
  pack(reinterpret_cast<float*>(packed->memory.get()));
  entries_[std::move(key)] = packed;
  return packed;
}

Constant WeightCache::derived(const Constant& source, const std::vector<int64_t>& form,
                              StoredTensor made) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(derived_, [](const auto& entry) { return entry.second.expired(); });
  auto& entry = derived_[{reinterpret_cast<uintptr_t>(source.get()), form, {}}];
  Constant held = entry.lock();
  if (!held) {
    held = std::make_shared<StoredTensor>(std::move(made));
    entry = held;
  }
  return held;
}

size_t WeightCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  size_t total = 0;
  for (const auto& [key, entry] : entries_) {
    if (const auto held = entry.lock()) {
      total += held->bytes;
    }
  }
  return total;
}

}  // namespace runoff::engine
