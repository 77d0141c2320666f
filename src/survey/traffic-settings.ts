/** One of the client's vehicle classes. */
export interface StudyClass {
  name: string;
  /** Passenger car units (PCU) per vehicle. */
  carUnits: number;
  isHeavy: boolean;
  /** The model's class labels that map to it. */
  labels: string[];
}

export const STUDY_BIN_MINUTES = [5, 15, 60] as const;

/** The settings of a survey's traffic study. */
export interface TrafficSettings {
  /** Undefined to infer it from the traffic. */
  drivingSide?: 'left' | 'right';
  binMinutes: (typeof STUDY_BIN_MINUTES)[number];
  speedUnit: 'km/h' | 'mph';
  classes: StudyClass[];
}

const TRICYCLES = ['Tricycle', 'Covered tricycle'];

export const CLASS_PRESETS: { name: string; classes: StudyClass[] }[] = [
  {
    name: 'Lights, heavies, buses, two-wheelers',
    classes: [
      { name: 'Lights', carUnits: 1, isHeavy: false, labels: ['Car', 'Van', ...TRICYCLES] },
      { name: 'Heavies', carUnits: 2.3, isHeavy: true, labels: ['Truck'] },
      { name: 'Buses', carUnits: 2, isHeavy: true, labels: ['Bus'] },
      { name: 'Two-wheelers', carUnits: 0.4, isHeavy: false, labels: ['Motorbike', 'Bicycle'] },
    ],
  },
  {
    name: 'Cars, LGV, HGV, buses, motorcycles, cycles',
    classes: [
      { name: 'Cars', carUnits: 1, isHeavy: false, labels: ['Car'] },
      { name: 'LGV', carUnits: 1, isHeavy: false, labels: ['Van'] },
      { name: 'HGV', carUnits: 2.3, isHeavy: true, labels: ['Truck'] },
      { name: 'Buses', carUnits: 2, isHeavy: true, labels: ['Bus'] },
      { name: 'Motorcycles', carUnits: 0.4, isHeavy: false, labels: ['Motorbike', ...TRICYCLES] },
      { name: 'Cycles', carUnits: 0.2, isHeavy: false, labels: ['Bicycle'] },
    ],
  },
  {
    name: 'Lights, heavies, bicycles',
    classes: [
      { name: 'Lights', carUnits: 1, isHeavy: false, labels: ['Car', 'Van', 'Motorbike', ...TRICYCLES] },
      { name: 'Heavies', carUnits: 2, isHeavy: true, labels: ['Truck', 'Bus'] },
      { name: 'Bicycles', carUnits: 0.2, isHeavy: false, labels: ['Bicycle'] },
    ],
  },
];

export const DEFAULT_TRAFFIC_SETTINGS: TrafficSettings = {
  binMinutes: 15,
  speedUnit: 'km/h',
  classes: CLASS_PRESETS[0]!.classes,
};
