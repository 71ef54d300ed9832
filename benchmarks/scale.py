"""How the scene's cost grows with its objects and with its age. It needs no model.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.scale

With more threads, their waiting for one another counts as processor time on a busy machine.
"""

import gc
import json
import random
import time
import tracemalloc
from statistics import median

from harness.known_scenes import MadeInspector, Thing
from harness.sprites import BLUE, GREEN, RED, YELLOW, Sprite, Stage
from orvos_core.query.evaluation import evaluate
from orvos_core.query.parsing import parse
from orvos_core.types.geometry import Box

COUNTS = 12, 50, 200
QUERIES = (
    *("the leftmost cup", "all the red cups", "the cups that are not going up"),
    *("the cup next to the book", "whatever moved last", "the object being held"),
)
KINDS = ("cup", RED), ("cup", GREEN), ("book", BLUE), ("bowl", YELLOW)
UPDATES = 16
HOURS, VISITS_AN_HOUR = 10, 30


def answer(scene, program, past):
    things = {o.id: Thing(o.label, o.box, "red") for o in (*scene.objects, *scene.gone)}
    return evaluate(program, scene, MadeInspector(things), past=past).memory


def costs(count):
    """Processor seconds for an update, and for each query. Neighbours move opposite ways."""
    stage, chance = Stage((1280, 720)), random.Random(0)
    for i in range(count):
        noun, colour = chance.choice(KINDS)
        box = Box(14, 14, 46, 46).moved(63 * (i % 20), 70 * (i // 20))
        stage.sprites[i] = Sprite(noun, box, colour)
    programs, memories, rows = {query: parse(query) for query in QUERIES}, {}, []
    for step in range(UPDATES):
        for i, sprite in stage.sprites.items():
            sprite.box = sprite.box.moved(0, 5 * (-1) ** (i + step // 4))
        frame, began = stage.observe(), time.process_time()
        scene = stage.tracker.update(frame)
        rows.append({"update": time.process_time() - began})
        for query, program in programs.items():
            began = time.process_time()
            memories[query] = answer(scene, program, memories.get(query))
            rows[-1][query] = time.process_time() - began
    assert len(scene.objects) == count
    return {name: median(row[name] for row in rows[3:]) for name in rows[0]}


def megabytes_each_hour():
    """Four things at a time come, move and go beside one that stays."""
    stage, chance = Stage(fixture=Sprite("cup", (270, 190, 310, 230))), random.Random(0)
    programs, memories = [parse(query) for query in QUERIES], {}
    tracemalloc.start()
    for _ in range(HOURS):
        for _ in range(VISITS_AN_HOUR):
            for row in range(4):
                noun, colour = chance.choice(KINDS)
                box = Box(0, 10, 36, 46).moved(chance.randrange(180), 55 * row)
                stage.sprites[f"visitor {row}"] = Sprite(noun, box, colour)
            stage.step(3600 / VISITS_AN_HOUR - 0.75)
            stage.play(2, **{f"visitor {row}": (6, 0) for row in range(4)})
            memories = {p: answer(stage.scene, p, memories.get(p)) for p in programs}
            stage.sprites = {"fixture": stage.sprites["fixture"]}
            stage.step().ids.clear()
        gc.collect()
        yield round(tracemalloc.get_traced_memory()[0] / 1e6, 1)
    tracemalloc.stop()


def main():
    rows = {count: costs(count) for count in COUNTS}
    least = sum(rows[COUNTS[0]].values())
    for count, row in rows.items():
        ratios = {"objects_ratio": count / COUNTS[0], "time_ratio": sum(row.values()) / least}
        figures = ratios | {f"{name} (ms)": 1000 * seconds for name, seconds in row.items()}
        print(json.dumps({"objects": count} | {k: round(v, 1) for k, v in figures.items()}))
    print(json.dumps({"megabytes_each_hour": list(megabytes_each_hour())}))


if __name__ == "__main__":
    main()
