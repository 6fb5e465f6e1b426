// Vulkan drivers vectorise across threads themselves, so PACK is always 1 here.
