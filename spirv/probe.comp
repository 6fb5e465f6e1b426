#version 450
// Compiles only if glslc knows the extension asked about.
#ifdef HAS_NV_MATRICES
#extension GL_NV_cooperative_matrix : require
#else
#extension GL_KHR_cooperative_matrix : require
#endif

void main()
{
}
