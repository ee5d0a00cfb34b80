"""Cut the power after every block write of a save, on MicroPython, and check what `load` finds.

Usage: `micropython power_cuts.py VfsFat|VfsLfs2`. It prints the number of cuts that it checked.
A save runs to its end on a RAM device that logs its writes, and each prefix of the log is a cut.
"""

import errno
import os
import sys

import vfs

import purelogit

BLOCK_SIZE = 512
BLOCK_COUNT = 128
PATH = "/flash/model.json"
FILE_SYSTEM = getattr(vfs, sys.argv[1])
ERASED_BLOCK = b"\xff" * BLOCK_SIZE
BLOCK_COUNT_QUERY, BLOCK_SIZE_QUERY, ERASE_COMMAND = 4, 5, 6


class RamDevice:
    """A block device whose `history` has its blocks as they were after each write."""

    def __init__(self, blocks):
        self.history = [blocks]

    def readblocks(self, index, buffer, offset=0):
        blocks = self.history[-1][index : index + len(buffer) // BLOCK_SIZE + 1]
        buffer[:] = b"".join(blocks)[offset : offset + len(buffer)]

    def writeblocks(self, index, buffer, offset=0):
        for start in range(0, len(buffer), BLOCK_SIZE):
            chunk = bytes(buffer[start : start + BLOCK_SIZE])
            blocks = list(self.history[-1])
            old = blocks[index]
            blocks[index] = old[:offset] + chunk + old[offset + len(chunk) :]
            self.history.append(blocks)
            index += 1

    def ioctl(self, operation, argument):
        if operation == ERASE_COMMAND:
            self.writeblocks(argument, ERASED_BLOCK)
        return {BLOCK_COUNT_QUERY: BLOCK_COUNT, BLOCK_SIZE_QUERY: BLOCK_SIZE}.get(operation, 0)


def run_mounted(blocks, action):
    """Boot from `blocks`, and return the result of `action()` and the device's history."""
    device = RamDevice(blocks)
    vfs.mount(FILE_SYSTEM(device), "/flash")
    try:
        return action(), device.history
    finally:
        vfs.umount("/flash")


def format_device(file_count):
    """Return a file system with empty files, whose number shifts the model's directory entries."""

    def create_files():
        for index in range(file_count):
            open(f"/flash/{index}", "w").close()

    device = RamDevice([ERASED_BLOCK] * BLOCK_COUNT)
    FILE_SYSTEM.mkfs(device)
    return run_mounted(device.history[-1], create_files)[1][-1]


def load_row_count():
    """Return the `n_obs` that identifies the saved model, or None if there is no model."""
    try:
        model = purelogit.load(PATH)
    except OSError as error:
        assert error.errno == errno.ENOENT
        return None
    assert model.parameters.covariance_factor
    return model.n_obs


def check_save(blocks, models):
    """Check each cut in saving the first of `models`, and from each one the next save's cuts."""
    previous, _ = run_mounted(blocks, load_row_count)
    model = models[0]
    _, history = run_mounted(blocks, lambda: model.save(PATH))
    row_counts = [run_mounted(state, load_row_count)[0] for state in history]
    switch_index = row_counts.index(model.n_obs)
    assert set(row_counts[:switch_index]) == {previous}, row_counts
    assert set(row_counts[switch_index:]) == {model.n_obs}, row_counts
    assert "model.json.tmp" not in run_mounted(history[-1], lambda: os.listdir("/flash"))[0]
    cut_count = len(history)
    for state in history if models[1:] else ():
        cut_count += check_save(state, models[1:])
    return cut_count


def main():
    models = [purelogit.train_model([[0, 1], [1, 3]] * n, [0, 1] * n, l2=1) for n in (1, 2, 3)]
    cut_count = 0
    # A FAT sector has 16 entries. These put a sector's end within and between the files' entries.
    for file_count in (0, 11, 12, 13, 14, 15) if sys.argv[1] == "VfsFat" else (0,):
        blocks = format_device(file_count)
        cut_count += check_save(blocks, models[1:])
        _, history = run_mounted(blocks, lambda: models[0].save(PATH))
        cut_count += check_save(history[-1], models[1:])
    print(cut_count)


main()
