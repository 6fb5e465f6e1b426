/* fuzzer FILE TARGET -- FLAG...         fuzzes one of the library's readers
 * fuzzer FILE segue WORD... -- FLAG...  fuzzes a command of the tool
 * fuzzer segue WORD...                  runs a command once
 *
 * Each input is written to FILE. The flags are libFuzzer's. */
#include "fuzz.h"
#include "src/core/os.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const uint8_t *data, size_t bytes));
segue_status __real_segue_os_map(const char *path, segue_os_mapping *mapping, segue_error *error);
void __real_segue_os_unmap(segue_os_mapping mapping);

/* The tool's own statuses are 1 and 2. A small heap is quick to fork. */
const char *__asan_default_options(void)
{
    return "exitcode=70:quarantine_size_mb=4:malloc_context_size=12";
}

const char *__ubsan_default_options(void)
{
    return "exitcode=70:print_stacktrace=1";
}

/* A read past the end of a mapped file would go unseen, up to the end of its page. */
segue_status __wrap_segue_os_map(const char *path, segue_os_mapping *mapping, segue_error *error)
{
    segue_status status = __real_segue_os_map(path, mapping, error);
    segue_os_mapping mapped = *mapping;
    if (mapped.data)
        mapping->data = memcpy(malloc(mapped.bytes), mapped.data, mapped.bytes);
    __real_segue_os_unmap(mapped);
    return status;
}

void __wrap_segue_os_unmap(segue_os_mapping mapping)
{
    free((void *)mapping.data);
}

/* Waiting for the disk would take most of the time. */
int __wrap_fsync(int file)
{
    (void)file;
    return 0;
}

static const char *input_path;
static fuzz_target *target;
static char **command;

static int try_input(const uint8_t *data, size_t bytes)
{
    int file = open(input_path, O_WRONLY | O_CREAT, 0666);
    EXPECT(write(file, data, bytes) == (ssize_t)bytes);
    EXPECT(ftruncate(file, (off_t)bytes) == 0 && close(file) == 0);
    fuzz_input input = {data, bytes, input_path};
    if (target)
        target(input);
    else
        run_command(command, input);
    return 0;
}

int __wrap_main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "segue") == 0)
        return __real_main(argc - 1, argv + 1);
    int dashes = 3;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    EXPECT(dashes < argc);
    input_path = argv[1];
    command = argv + 2;
    target = library_target(*command);
    EXPECT(target || strcmp(*command, "segue") == 0);

    int count = argc - dashes;
    char **flags = memcpy(calloc(count + 1, sizeof *flags), argv + dashes, count * sizeof *flags);
    flags[0] = argv[0];
    argv[dashes] = NULL;
    return LLVMFuzzerRunDriver(&count, &flags, try_input);
}
