#version 450
// Compiles only if glslc knows this extension.
#extension GL_KHR_cooperative_matrix : require

void main()
{
}
