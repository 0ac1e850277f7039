#include "engine/cuda/gpu.h"

#include <algorithm>

#include "engine/cuda/image.h"
#include "engine/cuda/libraries.h"

namespace runoff::engine::cuda {

Gpu::Gpu(Settings settings)
    : settings_(std::move(settings)),
      context_(std::make_shared<Context>(
          settings_.driver.empty() ? driver_library : settings_.driver, settings_.ordinal)),
      queue_(context_) {
  constexpr int ampere = 80;
  if (settings_.precision == Precision::tf32 && context_->capability() < ampere) {
    throw UnavailableError("tf32 needs a GPU of compute capability 8.0; use fp32 or fp16");
  }
}

std::shared_ptr<std::byte> Gpu::allocate(size_t bytes) {
  const Context::Scope scope(*context_);
  return context_->allocate(bytes);
}

std::vector<std::string> Gpu::warnings() const {
  const std::scoped_lock lock(mutex_);
  return warnings_;
}

void Gpu::warn(const std::string& sentence) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(warnings_, sentence) == 0) {
    warnings_.push_back(sentence);
  }
}

const Libraries& Gpu::libraries() {
  const std::scoped_lock lock(mutex_);
  if (!libraries_) {
    libraries_ = std::make_shared<Libraries>(settings_);
  }
  return *libraries_;
}

std::shared_ptr<std::byte> Gpu::upload(Bytes content) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<std::byte> memory = context_->allocate(content.size());
  queue_.upload(content, memory.get());
  queue_.wait();
  return memory;
}

std::shared_ptr<std::byte> Gpu::constant(const Tensor& elements) {
  const std::scoped_lock lock(mutex_);
  const std::pair key(elements.data(), elements.bytes().size());
  std::shared_ptr<std::byte> memory = constants_[key].lock();
  if (!memory) {
    std::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
    // The elements are held, so that no others can take their address.
    const auto both = std::make_shared<std::pair<Tensor, std::shared_ptr<std::byte>>>(
        elements, upload(elements.bytes()));
    constants_[key] = memory = {both, both->second.get()};
  }
  return memory;
}

std::shared_ptr<Device> open_gpu(const Settings& settings) {
  return std::make_shared<Gpu>(settings);
}

bool has_kernels() {
  return kernel_image().code != nullptr;
}

}  // namespace runoff::engine::cuda
