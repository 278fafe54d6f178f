// A driver that describes one GPU and can do nothing with it. VERSION and CAPABILITY are as in
// 12040 and 90.

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    *value = attribute == CAPABILITY_MAJOR ? CAPABILITY / 10 : attribute == CAPABILITY_MINOR ? CAPABILITY % 10 : 0;
    return 0;
}

// The first call after an NVRTC has been accepted. It fails with CUDA_ERROR_NOT_SUPPORTED.
int cuDeviceTotalMem_v2(void* bytes, int device) { return 801; }
