//! A grey desktop with a rose target on it.

use std::sync::{Arc, Mutex, MutexGuard};

use mermaid_computer::{
    Button, Computer, Desktop, Direction, Error, Frame, Key, Point, Rect, Window,
};
use mermaid_core::CancellationToken;

use crate::caller::Caller;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Input {
    Move(Point),
    Click(Button, u8),
    Scroll(Direction),
    Press(Vec<Key>),
}

type Script = Box<dyn FnMut(&mut State) -> Result<(), Error> + Send>;

pub(crate) struct State {
    /// Each with its pixels to a unit.
    pub(crate) monitors: Vec<(Rect, f64)>,
    /// Unset if they are hidden.
    pub(crate) windows: Option<Vec<Window>>,
    pub(crate) target: Rect,
    pub(crate) grey: u8,
    pub(crate) inputs: Vec<Input>,
    pub(crate) captures: usize,
    pub(crate) connections: usize,
    /// Runs before each capture and after each input.
    pub(crate) script: Option<Script>,
}

#[derive(Clone)]
pub(crate) struct Fake(Arc<Mutex<State>>);

impl Default for Fake {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(State {
            monitors: vec![(Rect::new(0, 0, 320, 200), 1.0)],
            windows: Some(Vec::new()),
            target: Rect::new(100, 50, 21, 21),
            grey: 90,
            inputs: Vec::new(),
            captures: 0,
            connections: 0,
            script: None,
        })))
    }
}

impl Fake {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub(crate) fn script(
        &self,
        script: impl FnMut(&mut State) -> Result<(), Error> + Send + 'static,
    ) {
        self.state().script = Some(Box::new(script));
    }

    pub(crate) fn computer(&self) -> Computer {
        let fake = self.clone();
        Computer::connecting(move |_| {
            fake.state().connections += 1;
            Ok(Box::new(fake.clone()))
        })
    }

    pub(crate) fn caller(&self) -> Caller {
        Caller::new(self.computer())
    }

    fn step(&self, change: impl FnOnce(&mut State)) -> Result<(), Error> {
        let mut state = self.state();
        change(&mut state);
        let mut script = state.script.take();
        let outcome = script.as_mut().map_or(Ok(()), |script| script(&mut state));
        state.script = script;
        outcome
    }
}

pub(crate) fn window(title: &str, area: Rect, focused: bool) -> Window {
    Window { title: title.into(), app: "demo".into(), area, focused, ..Window::default() }
}

impl Desktop for Fake {
    fn monitors(&mut self) -> Result<Vec<Rect>, Error> {
        Ok(self.state().monitors.iter().map(|it| it.0).collect())
    }

    fn windows(&mut self) -> Result<Vec<Window>, Error> {
        self.state().windows.clone().ok_or(Error::WindowsHidden)
    }

    fn capture(&mut self, wanted: Rect, _: &CancellationToken) -> Result<Vec<Frame>, Error> {
        self.step(|state| state.captures += 1)?;
        let state = self.state();
        let paint = |&(area, scale): &(Rect, f64)| {
            let scaled = |units: u32| (f64::from(units) * scale) as usize;
            let (width, height) = (scaled(area.width), scaled(area.height));
            let mut pixels = vec![state.grey; width * height * 4];
            if let Some(target) = state.target.overlap(area) {
                let (left, top) = (target.x.abs_diff(area.x), target.y.abs_diff(area.y));
                for y in scaled(top)..scaled(top + target.height) {
                    for x in scaled(left)..scaled(left + target.width) {
                        pixels[(y * width + x) * 4..][..4].copy_from_slice(&[128, 0, 255, 0]);
                    }
                }
            }
            Frame { area, width: width as u32, height: height as u32, pixels }
        };
        Ok(state.monitors.iter().filter(|it| it.0.overlap(wanted).is_some()).map(paint).collect())
    }

    fn move_pointer(&mut self, point: Point) -> Result<(), Error> {
        self.step(|state| state.inputs.push(Input::Move(point)))
    }

    fn click(&mut self, button: Button, count: u8) -> Result<(), Error> {
        self.step(|state| state.inputs.push(Input::Click(button, count)))
    }

    fn scroll(&mut self, direction: Direction) -> Result<(), Error> {
        self.step(|state| state.inputs.push(Input::Scroll(direction)))
    }

    fn prepare_keys(&mut self, keys: &[Key], _: &CancellationToken) -> Result<usize, Error> {
        Ok(keys.len().min(5))
    }

    fn press(&mut self, chord: &[Key]) -> Result<(), Error> {
        self.step(|state| state.inputs.push(Input::Press(chord.to_vec())))
    }
}
