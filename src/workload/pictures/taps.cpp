#include "workload/pictures/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace runoff {
namespace {

struct Kernel {
  Filter filter;
  // It is zero from this distance on.
  int radius;
  // Of a cubic, at a distance of 1.
  double slope;

  double at(double distance) const {
    const double x = std::abs(distance);
    if (x >= radius) {
      return 0;
    }
    if (filter == Filter::bilinear) {
      return 1 - x;
    }
    // Keys, "Cubic convolution interpolation for digital image processing", 1981.
    if (filter == Filter::bicubic) {
      return x < 1 ? ((slope + 2) * x - (slope + 3)) * x * x + 1
                   : (((x - 5) * x + 8) * x - 4) * slope;
    }
    return sinc(x) * sinc(x / radius);
  }

  static double sinc(double x) {
    const double angle = x * std::numbers::pi;
    return x == 0 ? 1 : std::sin(angle) / angle;
  }
};

Kernel kernel_of(Filter filter, int lanczos_radius, double slope) {
  return {filter,
          filter == Filter::bilinear  ? 1
          : filter == Filter::bicubic ? 2
                                      : lanczos_radius,
          slope};
}

void normalise(std::span<double> weights) {
  double total = 0;
  for (const double weight : weights) {
    total += weight;
  }
  for (double& weight : weights) {
    weight /= total;
  }
}

double step_of(const Stretch& stretch) {
  return static_cast<double>(stretch.picture) / static_cast<double>(stretch.resized);
}

// It differs from the above in the last bit, which decides some of the nearest pixels.
double plain_step_of(const Stretch& stretch) {
  return 1 / (static_cast<double>(stretch.resized) / static_cast<double>(stretch.picture));
}

}  // namespace

Taps<double> antialiased_taps(const Stretch& stretch, Filter filter) {
  const Kernel kernel = kernel_of(filter, 3, -0.5);
  const double step = step_of(stretch);
  const double widening = std::max(step, 1.0);
  const double radius = kernel.radius * widening;
  const Window kept = stretch.kept();
  Taps<double> taps{.stride = 2 * static_cast<int64_t>(std::ceil(radius)) + 1};
  taps.weights.resize(kept.count * taps.stride);
  for (int64_t pixel = 0; pixel < kept.count; ++pixel) {
    const double centre = (static_cast<double>(kept.first + pixel) + 0.5) * step;
    const auto first = std::max<int64_t>(std::floor(centre - radius + 0.5), 0);
    const auto end = std::min<int64_t>(std::floor(centre + radius + 0.5), stretch.picture);
    const std::span weights(taps.weights.data() + pixel * taps.stride, end - first);
    for (int64_t source = first; source < end; ++source) {
      weights[source - first] =
          kernel.at((static_cast<double>(source) - centre + 0.5) * (1 / widening));
    }
    normalise(weights);
    taps.sources.push_back({first, end - first});
  }
  return taps;
}

float plain_position(const Stretch& stretch, int64_t pixel) {
  return static_cast<float>((static_cast<double>(pixel) + 0.5) * plain_step_of(stretch) - 0.5);
}

Taps<double> plain_taps(const Stretch& stretch, Filter filter) {
  const Kernel kernel = kernel_of(filter, 4, -0.75);
  const Window kept = stretch.kept();
  const auto inside = [&](int64_t at) { return std::clamp<int64_t>(at, 0, stretch.picture - 1); };
  Taps<double> taps{.stride = 2 * kernel.radius};
  taps.weights.resize(kept.count * taps.stride);
  for (int64_t pixel = 0; pixel < kept.count; ++pixel) {
    const double centre = plain_position(stretch, kept.first + pixel);
    const int64_t start = static_cast<int64_t>(std::floor(centre)) - kernel.radius + 1;
    const int64_t first = inside(start);
    const std::span weights(taps.weights.data() + pixel * taps.stride, taps.stride);
    for (int64_t source = start; source < start + taps.stride; ++source) {
      weights[inside(source) - first] += kernel.at(static_cast<double>(source) - centre);
    }
    normalise(weights);
    taps.sources.push_back({first, inside(start + taps.stride - 1) - first + 1});
  }
  return taps;
}

std::vector<int64_t> nearest_sources(const Stretch& stretch, bool as_pillow) {
  const Window kept = stretch.kept();
  const double step = as_pillow ? step_of(stretch) : plain_step_of(stretch);
  std::vector<int64_t> sources;
  // Pillow adds its steps up, and their rounding errors with them.
  double walked = step / 2;
  for (int64_t pixel = 0; pixel < kept.first + kept.count; ++pixel) {
    if (pixel >= kept.first) {
      const double position = as_pillow ? walked : static_cast<double>(pixel) * step;
      sources.push_back(std::min(static_cast<int64_t>(position), stretch.picture - 1));
    }
    walked += step;
  }
  return sources;
}

}  // namespace runoff
