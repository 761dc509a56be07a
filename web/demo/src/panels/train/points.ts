// Sets of labelled points in the square from -1 to 1, the same on every visit.

export interface Point {
  x: number;
  y: number;
  label: number;
  /** The network is scored on these, and never trained on them. */
  isHeldOut: boolean;
}

interface Shape {
  title: string;
  classes: number;
  /** Where a point lies before noise is added, from its class and uniform random numbers. */
  place(label: number, random: () => number): [x: number, y: number];
}

const polar = (radius: number, turns: number): [number, number] => [
  radius * Math.cos(2 * Math.PI * turns),
  radius * Math.sin(2 * Math.PI * turns),
];

export const shapes = {
  spirals: {
    title: "Spirals",
    classes: 3,
    place(label, random) {
      const along = random() ** 0.7;
      return polar(0.07 + 0.85 * along, 1.15 * along + label / 3);
    },
  },
  rings: {
    title: "Rings",
    classes: 3,
    place: (label, random) => polar(0.08 + 0.33 * label + 0.16 * random(), random()),
  },
  moons: {
    title: "Moons",
    classes: 2,
    place(label, random) {
      const [x, y] = polar(0.43 + 0.2 * random(), random() / 2);
      const side = label === 0 ? 1 : -1;
      return [side * (x - 0.265), side * (1.3 * y - 0.19)];
    },
  },
  checks: {
    title: "Checks",
    classes: 2,
    place(label, random) {
      const row = Math.floor(4 * random());
      const column = 2 * Math.floor(2 * random()) + ((row + label) % 2);
      const within = (cell: number): number => 0.47 * (cell - 1.5) + 0.32 * (random() - 0.5);
      return [within(column), within(row)];
    },
  },
} satisfies Record<string, Shape>;

export type ShapeName = keyof typeof shapes;

/** Park and Miller's generator, since Math.random takes no seed. */
function seededRandom(): () => number {
  const modulus = 2 ** 31 - 1;
  let state = 20_240_229;
  return () => (state = (state * 48_271) % modulus) / modulus;
}

export function pointsOf(name: ShapeName, count = 600): Point[] {
  const shape: Shape = shapes[name];
  const random = seededRandom();
  const noise = (): number => 0.075 * (random() - random());
  return Array.from({ length: count }, (_, index) => {
    const label = index % shape.classes;
    const [x, y] = shape.place(label, random);
    return { x: x + noise(), y: y + noise(), label, isHeldOut: index % 5 === 0 };
  });
}
