"""Measures how many synthetic images a second a convolutional network trains on.

With TF_CONFIG, each worker trains on its own against variables on the parameter servers. The
leader (the master or chief, else worker 0) initialises them and ends only once every worker has
reported. A master or chief trains only where there is no worker.

This file is embedded in the wherry binary, so it imports nothing of its own.
"""

import argparse
import json
import math
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

# TensorFlow reads this as it loads. Its notices would bury the results; errors still show.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# oneDNN doubles the speed on the older processors where TensorFlow leaves it off.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

import tensorflow as tf

# Sessions, unlike distribution strategies, let each worker drive and time its own steps.
v1 = tf.compat.v1

CLASSES = 1000
POLL_SECONDS = 0.2
# A CPU core takes many seconds over one batch of ResNet-50.
DEVICE_DEFAULTS = {
    "cpu": {"data_format": "NHWC", "num_warmup_batches": 1, "num_batches": 2, "display_every": 1},
    "gpu": {
        "data_format": "NCHW",
        "num_warmup_batches": 10,
        "num_batches": 100,
        "display_every": 10,
    },
}


class Layers:
    """Makes layers whose variables are shared by name and spread evenly over `devices`."""

    def __init__(self, devices: list[str], data_format: str) -> None:
        self.data_format = data_format
        self.channel_axis = data_format.index("C")
        self.variables: dict[str, tf.Variable] = {}
        self.load = dict.fromkeys(devices, 0)

    def variable(
        self, name: str, shape: list[int], initial: Callable[[list[int]], tf.Tensor]
    ) -> tf.Variable:
        if name not in self.variables:
            device = min(self.load, key=self.load.__getitem__)
            self.load[device] += math.prod(shape)
            with tf.device(None), tf.device(device):
                self.variables[name] = tf.Variable(initial(shape), name=name)
        return self.variables[name]

    def kernel(self, name: str, shape: list[int]) -> tf.Variable:
        deviation = math.prod(shape[:-1]) ** -0.5
        return self.variable(name, shape, lambda shape: tf.random.normal(shape, stddev=deviation))

    def convolve(self, name: str, x: tf.Tensor, size: int, width: int, stride: int) -> tf.Tensor:
        """A convolution and batch normalisation, without the averages that only inference uses."""
        kernel = self.kernel(f"{name}/kernel", [size, size, x.shape[self.channel_axis], width])
        x = tf.nn.conv2d(x, kernel, stride, "SAME", self.data_format)
        scale = self.variable(f"{name}/scale", [width], tf.ones)
        offset = self.variable(f"{name}/offset", [width], tf.zeros)
        return v1.nn.fused_batch_norm(x, scale, offset, data_format=self.data_format)[0]

    def classify(self, x: tf.Tensor) -> tf.Tensor:
        pooled = tf.reduce_mean(x, [self.data_format.index(axis) for axis in "HW"])
        kernel = self.kernel("classes/kernel", [pooled.shape[1], CLASSES])
        return pooled @ kernel + self.variable("classes/bias", [CLASSES], tf.zeros)


def bottleneck(layers: Layers, name: str, x: tf.Tensor, width: int, stride: int) -> tf.Tensor:
    shortcut = x
    if x.shape[layers.channel_axis] != 4 * width:
        shortcut = layers.convolve(f"{name}/shortcut", x, 1, 4 * width, stride)
    x = tf.nn.relu(layers.convolve(f"{name}/narrow", x, 1, width, stride))
    x = tf.nn.relu(layers.convolve(f"{name}/middle", x, 3, width, 1))
    return tf.nn.relu(shortcut + layers.convolve(f"{name}/widen", x, 1, 4 * width, 1))


def resnet50(layers: Layers, images: tf.Tensor) -> tf.Tensor:
    x = tf.nn.relu(layers.convolve("stem", images, 7, 64, 2))
    x = tf.nn.max_pool2d(x, 3, 2, "SAME", layers.data_format)
    for stage, blocks in enumerate([3, 4, 6, 3]):
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            x = bottleneck(layers, f"stage{stage}/block{block}", x, 64 << stage, stride)
    return layers.classify(x)


def trivial(layers: Layers, images: tf.Tensor) -> tf.Tensor:
    return layers.classify(tf.nn.relu(layers.convolve("stem", images, 3, 8, 4)))


MODELS = {"resnet50": resnet50, "trivial": trivial}


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"got {text}; use a whole number from {least} up")
        return int(text)

    return parse


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flag = parser.add_argument
    flag("--model", choices=MODELS, default="resnet50")
    flag("--batch_size", type=at_least(1), default=32, help="images for each device (%(default)s)")
    flag("--image_size", type=at_least(1), default=224, help="pixels a side (%(default)s)")
    flag("--variable_update", choices=["parameter_server"], default="parameter_server")
    flag("--device", type=str.lower, choices=["cpu", "gpu"], help="gpu, if there is one")
    flag("--local_parameter_device", type=str.lower, choices=["cpu", "gpu"], default="cpu")
    flag("--data_format", choices=["NHWC", "NCHW"], help="NHWC on a CPU, NCHW on a GPU")
    flag("--num_gpus", type=at_least(1), default=1, help="model copies a worker (%(default)s)")
    flag("--num_batches", type=at_least(1), help="2 on a CPU, 100 on a GPU")
    flag("--num_warmup_batches", type=at_least(0), help="1 on a CPU, 10 on a GPU")
    flag("--display_every", type=at_least(1), help="1 on a CPU, 10 on a GPU")
    flag(
        "--flush_stdout",
        type=str.lower,
        choices=["true", "false"],
        nargs="?",
        help="accepted; every line is flushed",
    )
    flags, unknown = parser.parse_known_args()
    if unknown:
        parser.error(f"{unknown[0]} is not supported by this benchmark; use the flags above")
    return flags


def choose_devices(flags: argparse.Namespace) -> None:
    """Fills in the defaults that depend on the device, and refuses what cannot run here."""
    gpus = len(tf.config.list_physical_devices("GPU"))
    flags.device = flags.device or ("gpu" if gpus else "cpu")
    for name, value in DEVICE_DEFAULTS[flags.device].items():
        if getattr(flags, name) is None:
            setattr(flags, name, value)
    needed = flags.num_gpus if flags.device == "gpu" else int(flags.local_parameter_device == "gpu")
    if needed > gpus:
        sys.exit(
            f"error: the flags need {needed} GPU(s) and TensorFlow sees {gpus}; give the replica "
            "GPUs and tensorflow[and-cuda], or use --device=cpu --local_parameter_device=cpu"
        )
    if flags.device == "cpu" and flags.data_format == "NCHW":
        sys.exit("error: --data_format=NCHW needs a GPU; use --data_format=NHWC")


@dataclass(frozen=True)
class Task:
    """This process's place in the cluster, which is empty when it runs alone."""

    cluster: dict[str, list[str]]
    role: str
    index: int

    def devices_of(self, role: str) -> list[str]:
        return [f"/job:{role}/task:{index}" for index in range(len(self.cluster.get(role, [])))]

    @property
    def device(self) -> str:
        return f"/job:{self.role}/task:{self.index}" if self.cluster else ""

    @property
    def leader(self) -> str:
        return (self.devices_of("master") or self.devices_of("chief") or self.workers)[0]

    @property
    def workers(self) -> list[str]:
        roles = ("worker", "master", "chief")
        return next((self.devices_of(role) for role in roles if self.cluster.get(role)), [""])


def read_task() -> Task:
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        cluster = config.get("cluster", {})
        if sum(map(len, cluster.values())) <= 1:
            return Task({}, "worker", 0)
        task = Task(cluster, config["task"]["type"], int(config["task"]["index"]))
    except (AttributeError, LookupError, TypeError, ValueError):
        sys.exit("error: TF_CONFIG is not JSON with a cluster and a task; unset it to run alone")
    if task.role not in ("master", "chief", "worker", "ps"):
        sys.exit(f"error: the benchmark has no role {task.role}; use master, worker and ps")
    if not cluster.get("ps"):
        sys.exit("error: several replicas need a parameter server; add a PS role to the job")
    return task


class Benchmark:
    """The graph. Every task builds the same variables, so that their names meet on the servers."""

    def __init__(self, flags: argparse.Namespace, task: Task) -> None:
        self.flags = flags
        self.task = task
        servers = [f"{server}/cpu:0" for server in task.devices_of("ps")]
        homes = servers or [f"/{flags.local_parameter_device}:0"]
        self.layers = Layers(homes, flags.data_format)
        losses = [self.build_copy(copy) for copy in range(flags.num_gpus)]
        with tf.device(f"{task.device}/{flags.local_parameter_device}:0"):
            self.loss = tf.reduce_mean(losses)
            optimizer = v1.train.MomentumOptimizer(learning_rate=0.005, momentum=0.9)
            self.step = optimizer.minimize(self.loss, colocate_gradients_with_ops=True)
        with tf.device(homes[0]):
            # Images a second for each worker; zero until it has finished.
            self.speeds = [
                tf.Variable(0.0, trainable=False, name=f"speed{index}")
                for index in range(len(task.workers))
            ]
        self.shared = v1.global_variables()
        with tf.device(f"{task.device}/cpu:0"):
            self.initialized = [v1.is_variable_initialized(variable) for variable in self.shared]

    def build_copy(self, copy: int) -> tf.Tensor:
        """Returns the loss of one copy of the model, on a batch that stays on its device."""
        flags = self.flags
        sizes = {"N": flags.batch_size, "H": flags.image_size, "W": flags.image_size, "C": 3}
        with tf.device(f"{self.task.device}/{flags.device}:{copy if flags.device == 'gpu' else 0}"):
            pixels = tf.random.normal([sizes[axis] for axis in flags.data_format])
            images = v1.Variable(
                pixels, trainable=False, collections=[v1.GraphKeys.LOCAL_VARIABLES]
            )
            labels = tf.range(flags.batch_size) % CLASSES
            logits = MODELS[flags.model](self.layers, images)
            return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    def initialize(self, session: tf.compat.v1.Session) -> None:
        """Sets only what is unset, so that a restarted leader undoes nothing."""
        states = zip(self.shared, session.run(self.initialized), strict=True)
        session.run([variable.initializer for variable, is_set in states if not is_set])

    def wait_until_initialized(self, session: tf.compat.v1.Session) -> None:
        while not all(session.run(self.initialized)):
            time.sleep(POLL_SECONDS)

    def train(self, session: tf.compat.v1.Session) -> None:
        flags = self.flags
        session.run(v1.local_variables_initializer())
        say(f"warming up on {flags.num_warmup_batches} batch(es), then timing {flags.num_batches}")
        for _ in range(flags.num_warmup_batches):
            session.run(self.step)
        started = time.perf_counter()
        for batch in range(1, flags.num_batches + 1):
            _, loss = session.run([self.step, self.loss])
            speed = batch * flags.batch_size * flags.num_gpus / (time.perf_counter() - started)
            if batch == 1 or batch % flags.display_every == 0:
                say(f"{batch}\timages/sec: {speed:.2f}\tloss: {loss:.3f}")
        if self.task.device != self.task.leader:
            say(f"total images/sec: {speed:.2f}")
        # Last, because the job may be stopped as soon as the leader sees it.
        session.run(self.speeds[self.task.workers.index(self.task.device)].assign(speed))

    def report_total(self, session: tf.compat.v1.Session) -> None:
        if self.task.cluster:
            say(f"waiting for the results of {len(self.speeds)} worker(s)")
        while not all(speeds := session.run(self.speeds)):
            time.sleep(POLL_SECONDS)
        say(f"total images/sec: {sum(speeds):.2f}")


def say(line: str) -> None:
    print(line, flush=True)


def main() -> None:
    flags = parse_flags()
    task = read_task()
    config = v1.ConfigProto(allow_soft_placement=True)
    if task.role == "ps":
        config.device_count["GPU"] = 0
        say(f"ps {task.index} is serving variables until the job ends")
        tf.distribute.Server(task.cluster, "ps", task.index, "grpc", config).join()

    choose_devices(flags)
    target = ""
    if task.cluster:
        # A worker talks to the servers alone, so it does not mind others starting or ending.
        config.device_filters.extend(["/job:ps", task.device])
        server = tf.distribute.Server(task.cluster, task.role, task.index, "grpc", config)
        target = server.target

    with tf.Graph().as_default():
        benchmark = Benchmark(flags, task)
        say(
            f"TensorFlow {tf.__version__}, {flags.model}, {flags.num_gpus} x {flags.batch_size} "
            f"images of {flags.image_size} pixels a batch, {flags.data_format} on {flags.device}"
        )
        for device, count in benchmark.layers.load.items():
            say(f"{count} parameters on {device}")
        with v1.Session(target, config=config) as session:
            if task.device == task.leader:
                benchmark.initialize(session)
            benchmark.wait_until_initialized(session)
            if task.device in task.workers:
                benchmark.train(session)
            if task.device == task.leader:
                benchmark.report_total(session)


if __name__ == "__main__":
    main()
