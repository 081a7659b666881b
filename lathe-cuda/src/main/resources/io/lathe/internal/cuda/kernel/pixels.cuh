// Gives each thread V channels of one pixel of a batch of images.
#pragma once

// Neighbouring threads take neighbours in memory: pixels if images are planar, else channels.
template <int CHANNELS, int V, bool IS_PLANAR>
struct OutputPixel {
  int image, h, w, channel, row;

  template <typename Height, typename Width>
  __device__ __forceinline__ OutputPixel(unsigned thread, Height height, Width width) {
    constexpr unsigned VECTORS = CHANNELS / V;
    const unsigned place = IS_PLANAR ? thread : thread / VECTORS, plane = place / width / height;
    image = IS_PLANAR ? plane / VECTORS : plane, h = place / width % height, w = place % width;
    channel = (IS_PLANAR ? plane : thread) % VECTORS * V;
    row = (image * height + h) * width + w;
  }
};
